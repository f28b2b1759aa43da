//! Fills an empty database from an exported folder.

use std::fmt::Display;
use std::{fs, mem};

use ballroom_grammar::ast::StatementKind;
use ballroom_storage::{
    Array, ColumnType, EdgeChunk, NO_ROW, NodeChunk, NodeId, NodeTableId, TableDefinition,
    TableKind, Transaction, Validity, Value,
};
use foldhash::HashMap;
use serde_json::Value as Json;

use super::{KINDS, MANIFEST, RESULTS, SCHEMA, VERSION};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files::attempt::{bytes_of, count_values};
use crate::files::csv::Input;
use crate::files::parquet::ParquetFile;
use crate::files::sheet::TableFile;
use crate::files::text::Spelling;
use crate::query::WriteCounts;

/// How much is held before it goes to the store.
const APPEND_BYTES: usize = 128 << 20;

/// Runs one statement of the schema script.
type Define<'a> = &'a dyn Fn(&str, &mut Transaction) -> Result<()>;

struct Import<'a> {
    folder: &'a str,
    transaction: &'a mut Transaction,
    context: &'a Context<'a>,
    define: Define<'a>,
    /// The statements yet to run, each with its line and the table that it declares, if any.
    script: Vec<(usize, Option<String>, String)>,
    /// The row of each `_id`, in the tables that have no key.
    rows: HashMap<(NodeTableId, i64), u32>,
    counts: WriteCounts,
}

/// Runs `IMPORT DATABASE folder`. After an error the caller must undo the statement.
pub(crate) fn import_database(
    folder: &str,
    define: Define,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<WriteCounts> {
    let (snapshot, catalog) = (transaction.current(), transaction.current().catalog());
    let has_tables = catalog.node_tables().len() > 1 || !catalog.edge_tables().is_empty();
    if has_tables || snapshot.nodes(NodeTableId::OPEN)?.count() > 0 {
        return Err(Error::new(ErrorKind::Constraint, "IMPORT DATABASE needs an empty database")
            .with_hint("to add to this one, COPY the folder's files"));
    }
    let (script, rows, counts) = Default::default();
    let mut import = Import { folder, transaction, context, define, script, rows, counts };
    let manifest: Json = serde_json::from_str(&import.text(MANIFEST)?)
        .map_err(|cause| import.flaw(MANIFEST, cause))?;
    if manifest["version"] != VERSION {
        return Err(
            import.flaw(MANIFEST, format!("its version is {}, not {VERSION}", manifest["version"]))
        );
    }
    import.read_script()?;
    import.list(&manifest, "nodes")?.iter().try_for_each(|entry| import.nodes(entry))?;
    import.list(&manifest, "edges")?.iter().try_for_each(|entry| import.edges(entry))?;
    for (line, _, text) in mem::take(&mut import.script) {
        import.run(line, &text)?;
    }
    if context.resolve_path(folder).join(RESULTS).exists() {
        context.notice(format!("to make the stored results again, run {folder}/{RESULTS}"));
    }
    Ok(import.counts)
}

impl<'a> Import<'a> {
    fn flaw(&self, file: &str, cause: impl Display) -> Error {
        Error::new(ErrorKind::File, format!("cannot import {}/{file}: {cause}", self.folder))
    }

    fn text(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.context.resolve_path(self.folder).join(file))
            .map_err(|cause| self.flaw(file, cause))
    }

    fn string<'j>(&self, entry: &'j Json, key: &str) -> Result<&'j str> {
        entry[key].as_str().ok_or_else(|| self.flaw(MANIFEST, format!("an entry has no `{key}`")))
    }

    fn list<'j>(&self, entry: &'j Json, key: &str) -> Result<&'j Vec<Json>> {
        entry[key].as_array().ok_or_else(|| self.flaw(MANIFEST, format!("an entry has no `{key}`")))
    }

    /// Only definitions are taken, so that a folder from elsewhere cannot read or write other files.
    fn read_script(&mut self) -> Result<()> {
        for piece in ballroom_grammar::split(&self.text(SCHEMA)?) {
            let flaw = |cause: &str| self.flaw(SCHEMA, format!("line {}: {cause}", piece.line));
            let table =
                match ballroom_grammar::parse(&piece.text).map_err(|e| flaw(&e.message))?.kind {
                    StatementKind::CreateTable(table) => Some(table.name.text.clone()),
                    StatementKind::CreateIndex { .. } | StatementKind::CreateSubgraph(_) => None,
                    _ => return Err(flaw("it may only create tables, indexes and subgraphs")),
                };
            self.script.push((piece.line, table, piece.text));
        }
        Ok(())
    }

    fn run(&mut self, line: usize, text: &str) -> Result<()> {
        (self.define)(text, self.transaction)
            .map_err(|cause| self.flaw(SCHEMA, format!("line {line}: {cause}")))
    }

    /// Runs the script's declaration of a table, and says whether it has one.
    fn declare(&mut self, name: &str) -> Result<bool> {
        let found = self.script.iter().position(|(_, table, _)| table.as_deref() == Some(name));
        let Some((line, _, text)) = found.map(|at| self.script.remove(at)) else {
            return Ok(false);
        };
        self.run(line, &text).map(|()| true)
    }

    fn definition(&self, entry: &Json) -> Result<TableDefinition> {
        let unknown = |what: &str| self.flaw(MANIFEST, format!("`{what}` is unknown"));
        let column = |column: &Json| {
            let name = self.string(column, "type")?;
            Ok((
                self.string(column, "name")?.to_owned(),
                column_type(name, 0).ok_or_else(|| unknown(name))?,
            ))
        };
        let (kind, optional) =
            (self.string(entry, "kind")?, |key: &str| entry[key].as_str().map(str::to_owned));
        let kind: TableKind =
            KINDS.iter().find(|(name, _)| *name == kind).ok_or_else(|| unknown(kind))?.1;
        let interval =
            optional("valid_from").map(|start| Validity::From(start, optional("valid_to")));
        Ok(TableDefinition {
            name: self.string(entry, "name")?.to_owned(),
            kind,
            columns: self.list(entry, "columns")?.iter().map(column).collect::<Result<_>>()?,
            key: optional("key"),
            generate_key: entry["generate_key"] == true,
            validity: optional("valid_at").map(Validity::At).or(interval),
        })
    }

    fn open(&self, entry: &Json, least_columns: usize) -> Result<ParquetFile<'a>> {
        let name = self.string(entry, "file")?;
        if name.contains(['/', '\\']) {
            return Err(self.flaw(MANIFEST, format!("{name} is not in the folder")));
        }
        let input = Input::open(&format!("{}/{name}", self.folder), None, self.context)?;
        let file = ParquetFile::open(input, Spelling::default())?;
        if file.heading().columns.len() < least_columns {
            return Err(self.flaw(name, "it has too few columns"));
        }
        Ok(file)
    }

    fn node_table(&self, name: &str) -> Result<NodeTableId> {
        let tables = self.transaction.current().catalog().node_tables();
        let found = tables.iter().find(|table| *table.name == *name).map(|table| table.id);
        found.ok_or_else(|| self.flaw(MANIFEST, format!("there is no node table `{name}`")))
    }

    fn nodes(&mut self, entry: &Json) -> Result<()> {
        let name = self.string(entry, "name")?;
        if !name.is_empty() && !self.declare(name)? {
            let definition = self.definition(entry)?;
            self.transaction.create_node_table(&definition)?;
        }
        let table = self.node_table(name)?;
        let [has_ids, has_labels] =
            ["id_column", "labels_column"].map(|key| entry[key].is_string());
        let extras = usize::from(has_ids) + usize::from(has_labels);
        let file = self.open(entry, extras)?;
        let (names, mut row) =
            (&file.heading().columns[extras..], self.transaction.current().nodes(table)?.bound());
        let mut batches = file.arrays()?.peekable();
        let (mut chunks, mut labels, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(mut arrays) = batches.next().transpose()? {
            let (len, columns) = (arrays[0].len(), arrays.split_off(extras));
            let ids =
                arrays.first().filter(|_| has_ids).and_then(Array::as_i64).unwrap_or_default();
            self.rows.extend(ids.iter().zip(row..).map(|(&id, row)| ((table, id), row)));
            labels.extend(
                arrays
                    .last()
                    .filter(|_| has_labels)
                    .into_iter()
                    .flat_map(|lists| lists.iter().zip(row..)),
            );
            row += len as u32;
            self.counts.nodes_created += len as u64;
            self.counts.properties_set += count_values(&columns);
            bytes += bytes_of(&columns);
            chunks.push(NodeChunk { len, columns });
            if bytes >= APPEND_BYTES || batches.peek().is_none() {
                let appended = self.transaction.append_nodes(table, names, mem::take(&mut chunks));
                appended.map_err(|cause| refused(&file, cause))?;
                bytes = 0;
            }
        }
        for (list, row) in labels {
            let Value::List(list) = list else { continue };
            for label in list.iter() {
                if let Value::String(label) = label
                    && **label != *name
                {
                    self.transaction.add_label(NodeId { table, row }, label)?;
                }
            }
        }
        Ok(())
    }

    fn edges(&mut self, entry: &Json) -> Result<()> {
        let (name, files) = (self.string(entry, "name")?, self.list(entry, "files")?);
        let end = |file, key| self.node_table(self.string(file, key)?);
        let ends = files.iter().map(|file| Ok((end(file, "from")?, end(file, "to")?)));
        let ends: Vec<_> = ends.collect::<Result<_>>()?;
        if !self.declare(name)? {
            let definition = self.definition(entry)?;
            match entry["predicted"] == true {
                true => self.transaction.create_predicted_table(&definition, &ends)?,
                false => self.transaction.create_edge_table(&definition, &ends)?,
            }
        }
        for (entry, (from, to)) in files.iter().zip(ends) {
            let (file, set) = (self.open(entry, 2)?, self.transaction.edge_set(name, from, to)?);
            let mut batches = file.arrays()?.peekable();
            let (mut chunks, mut bytes) = (Vec::new(), 0);
            while let Some(mut arrays) = batches.next().transpose()? {
                let columns = arrays.split_off(2);
                let (sources, targets) =
                    (self.find(from, &arrays[0], &file)?, self.find(to, &arrays[1], &file)?);
                self.counts.edges_created += sources.len() as u64;
                self.counts.properties_set += count_values(&columns);
                bytes += 8 * sources.len() + bytes_of(&columns);
                chunks.push(EdgeChunk { sources, targets, columns });
                if bytes >= APPEND_BYTES || batches.peek().is_none() {
                    let names = &file.heading().columns[2..];
                    let appended =
                        self.transaction.append_edges(set, names, mem::take(&mut chunks));
                    appended.map_err(|cause| refused(&file, cause))?;
                    bytes = 0;
                }
            }
        }
        Ok(())
    }

    /// The rows of the nodes with these keys or, in a table without a key, these `_id`s.
    fn find(&self, table: NodeTableId, keys: &Array, file: &ParquetFile) -> Result<Vec<u32>> {
        let nodes = self.transaction.current().nodes(table)?;
        let row = |id: Value| {
            id.as_time().and_then(|id| self.rows.get(&(table, id)).copied()).unwrap_or(NO_ROW)
        };
        let rows = if nodes.schema().key.is_some() {
            nodes.find_all(keys)?
        } else {
            keys.iter().map(row).collect()
        };
        match rows.iter().position(|&row| row == NO_ROW) {
            Some(at) => {
                Err(refused(file, format!("an edge ends at {}, which is no node", keys.get(at))))
            }
            None => Ok(rows),
        }
    }
}

fn refused(file: &ParquetFile, cause: impl Display) -> Error {
    Error::new(ErrorKind::File, format!("cannot import {}: {cause}", file.heading().name))
}

/// The type that prints as `name`.
fn column_type(name: &str, depth: usize) -> Option<ColumnType> {
    use ColumnType::*;
    if let Some(item) = name.strip_suffix("[]").filter(|_| depth < 64) {
        return column_type(item, depth + 1).map(|item| List(Box::new(item)));
    }
    let dim = name.strip_prefix("FLOAT[").and_then(|rest| rest.strip_suffix(']')?.parse().ok());
    let mut scalars = [Bool, Int, Float, String, Date, Timestamp, Duration, Any].into_iter();
    dim.map(Vector).or_else(|| scalars.find(|known| known.to_string() == name))
}
