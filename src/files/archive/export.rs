//! Writes a whole database as a folder.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ballroom_storage::{Schema, Snapshot, Validity};
use serde_json::{Value as Json, json};

use super::{KINDS, MANIFEST, RESULTS, SCHEMA, VERSION, script};
use crate::context::Context;
use crate::error::Result;
use crate::files::export::{failure, write_folder};
use crate::files::table::Table;
use crate::files::{counted, parquet};

/// Runs `EXPORT DATABASE folder`.
pub(crate) fn export_database(name: &str, snapshot: &Snapshot, context: &Context) -> Result<()> {
    let (catalog, mut totals) = (snapshot.catalog(), [0, 0]);
    write_folder(name, context, |path| {
        let mut folder = Folder { path, names: Vec::new(), context };
        let (mut node_tables, mut edge_tables) = (Vec::new(), Vec::new());
        for table in catalog.node_tables() {
            let nodes = snapshot.nodes(table.id)?;
            let rows = Table::of_nodes(nodes, true);
            if table.name.is_empty() && rows.rows == 0 {
                continue;
            }
            let mut entry = definition(table);
            let mut extras = rows.names.iter().map(|name| &**name);
            entry["id_column"] = json!(table.key.is_none().then(|| extras.next()));
            entry["labels_column"] = json!(nodes.extra_labels().next().and_then(|_| extras.next()));
            (entry["file"], entry["rows"]) =
                (folder.add(&["nodes", &table.name], &rows)?.into(), rows.rows.into());
            node_tables.push(entry);
            totals[0] += rows.rows;
        }
        for table in catalog.edge_tables() {
            let mut files = Vec::new();
            for set in &table.sets {
                let (from, to) = (
                    &*snapshot.nodes(set.from)?.schema().name,
                    &*snapshot.nodes(set.to)?.schema().name,
                );
                let rows = Table::of_edges(*set, snapshot)?;
                let file = folder.add(&["edges", &table.name, from, to], &rows)?;
                files.push(json!({ "from": from, "to": to, "file": file, "rows": rows.rows }));
                totals[1] += rows.rows;
            }
            let mut entry = definition(table);
            (entry["predicted"], entry["files"]) = (table.predicted.into(), files.into());
            edge_tables.push(entry);
        }
        let manifest = json!({ "version": VERSION, "nodes": node_tables, "edges": edge_tables });
        folder.add_text(MANIFEST, &format!("{manifest:#}\n"))?;
        if !catalog.results().is_empty() {
            folder.add_text(RESULTS, &script::results(catalog)?)?;
        }
        folder.add_text(SCHEMA, &script::schema(snapshot)?)
    })?;
    context.notice(format!(
        "wrote {} and {} to {name}",
        counted(totals[0], "node"),
        counted(totals[1], "edge")
    ));
    if !catalog.results().is_empty() {
        context.notice(format!(
            "stored results are not exported; {RESULTS} has the calls that make them again"
        ));
    }
    Ok(())
}

fn definition(schema: &Schema) -> Json {
    let name = |id| schema.column_by_id(id).map(|column| &*column.name);
    let columns = schema
        .columns
        .iter()
        .map(|it| json!({ "name": *it.name, "type": it.column_type.to_string() }));
    let mut entry = json!({
        "name": *schema.name,
        "kind": KINDS.iter().find(|(_, kind)| *kind == schema.kind).map(|(name, _)| name),
        "columns": columns.collect::<Json>(),
    });
    if let Some(key) = schema.key {
        (entry["key"], entry["generate_key"]) = (name(key).into(), schema.generate_key.into());
    }
    match schema.validity {
        Some(Validity::At(time)) => entry["valid_at"] = name(time).into(),
        Some(Validity::From(start, end)) => {
            (entry["valid_from"], entry["valid_to"]) =
                (name(start).into(), end.and_then(name).into());
        }
        None => {}
    }
    entry
}

struct Folder<'a> {
    path: &'a Path,
    /// The names of its tables' files, in lower case, as some file systems compare them.
    names: Vec<String>,
    context: &'a Context<'a>,
}

impl Folder<'_> {
    /// Writes a table, and gives the name of its file, which is made of `words`.
    fn add(&mut self, words: &[&str], table: &Table) -> Result<String> {
        let safe = |word: &&str| {
            word.chars().take(48).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
        };
        let mut name = words
            .iter()
            .filter(|word| !word.is_empty())
            .map(safe)
            .collect::<Vec<String>>()
            .join("-");
        if self.names.contains(&name.to_lowercase()) {
            name = format!("{name}.{}", self.names.len());
        }
        self.names.push(name.to_lowercase());
        name += ".parquet";
        self.create(&name, |file| parquet::write(table, file, self.context)).map(|()| name)
    }

    fn add_text(&self, name: &str, text: &str) -> Result<()> {
        self.create(name, |mut file| file.write_all(text.as_bytes()).map_err(failure))
    }

    fn create(&self, name: &str, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
        let file = File::create_new(self.path.join(name)).map_err(failure)?;
        write(&file)?;
        file.sync_all().map_err(failure)
    }
}
