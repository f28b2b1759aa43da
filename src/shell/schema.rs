//! `:schema`

use super::catalog::{Catalog, Table};
use super::report::Stop;
use super::terminal::{counted, glossary, heading, printable, wrapped};
use crate::quote_name;

/// Everything in the database, or whatever is called `wanted`.
pub fn describe(wanted: &str, catalog: &Catalog) -> Result<String, Stop> {
    let wanted = wanted.trim_matches('`');
    let is_wanted = |name: &str| wanted.is_empty() || name.to_lowercase() == wanted.to_lowercase();
    let mut text: String =
        catalog.tables.iter().filter(|it| is_wanted(&it.name)).map(table).collect();

    let labels = catalog.labels.iter().filter(|label| is_wanted(label));
    let labels: Vec<_> = labels.map(|label| name(label)).collect();
    if !labels.is_empty() {
        text += &(heading("Other labels") + &wrapped("  ", &labels.join(", ")));
    }
    let subgraphs = catalog.subgraphs.iter().map(|(name, definition)| (name, definition));
    let results = catalog.results.iter().map(|result| (&result.name, &result.call));
    for (title, entries) in
        [("Subgraphs", Vec::from_iter(subgraphs)), ("Stored results", Vec::from_iter(results))]
    {
        let entries = entries.into_iter().filter(|(name, _)| is_wanted(name));
        let on_one_line = |text: &str| printable(&text.replace(['\n', '\r', '\t'], " "));
        let entries: Vec<_> = entries.map(|(it, text)| (name(it), on_one_line(text))).collect();
        if !entries.is_empty() {
            text += &(heading(title) + &glossary(&entries));
        }
    }
    match text.strip_prefix('\n') {
        Some(text) => Ok(text.into()),
        None if wanted.is_empty() => Ok("The database is empty. See :help tutorial.\n".into()),
        None => Err(Stop::new(&format!("there is no table, label, subgraph or result `{wanted}`"))),
    }
}

fn table(table: &Table) -> String {
    let mut title = match (&*table.name, table.holds_edges) {
        ("", _) => format!("No table: {}", counted(table.rows, "node")),
        (it, false) => format!("{}: {}", name(it), counted(table.rows, "node")),
        (it, true) => format!("{}: {}", name(it), counted(table.rows, "edge")),
    };
    let validity = table.validity.iter().map(|validity| format!("VALID {validity}"));
    for fact in table.ends.iter().cloned().chain(validity) {
        title += &format!(", {}", printable(&fact));
    }
    let columns = table.columns.iter().map(|it| (name(&it.name), it.declaration.clone()));
    heading(&title) + &glossary(&columns.collect::<Vec<_>>())
}

fn name(name: &str) -> String {
    printable(&quote_name(name))
}
