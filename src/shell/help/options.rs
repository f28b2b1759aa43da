//! What the manual says of options and functions, for help and for completion.

use super::manual::{Page, Table, code_spans, leading_name};

/// One row of a table of options.
pub struct Documented {
    pub names: Vec<&'static str>,
    /// Such as `layers, heads`, or `method: 'leiden'` in a table of one option's values.
    pub term: String,
    pub meaning: String,
}

/// The rows on a page that explain options: in tables headed `Option`, or by an option's name.
pub fn documented(page: &'static Page) -> Vec<Documented> {
    let mut options = Vec::new();
    for table in page.tables() {
        let subject = code_spans(&table.header[0]).next();
        for row in table.rows.iter().filter(|_| subject.is_some() || table.header[0] == "Option") {
            let first = row[0].replace('`', "");
            let (names, term) = match subject {
                Some(option) => (vec![option], format!("{option}: {first}")),
                None => (code_spans(&row[0]).map(leading_name).collect(), first),
            };
            options.push(Documented { names, term, meaning: meaning(table, row) });
        }
    }
    options
}

/// The cells of a row after its first, as sentences.
pub fn meaning(table: &Table, row: &[String]) -> String {
    let cells = table.header.iter().zip(row).skip(1).filter(|(_, cell)| !cell.is_empty());
    let mut cells: Vec<_> =
        cells.filter(|(name, cell)| *name != "Methods" || *cell != "all").collect();
    let main = match table.header.iter().position(|name| name == "Meaning") {
        Some(position) => &table.header[position],
        None if table.header.len() == 2 || table.header.get(1).is_some_and(|it| it == "Gives") => {
            &table.header[1]
        }
        None => "",
    };
    cells.sort_by_key(|(name, _)| *name != main);
    let sentence = |(name, cell): (&String, &String)| match cell.trim_end_matches('.') {
        cell if name == main => cell.to_owned(),
        cell => format!("{name}: {cell}"),
    };
    cells.into_iter().map(sentence).collect::<Vec<_>>().join(". ")
}

/// The pages that may explain the options of a procedure, or of `COPY`, the nearest first.
pub fn pages_for(owner: &str) -> Vec<&'static Page> {
    if owner.eq_ignore_ascii_case("copy") {
        return Vec::from_iter(Page::named("files"));
    }
    let Some(own) = Page::of_procedure(owner) else { return Vec::new() };
    let shared = own.linked().into_iter().filter(|page| page.name == "procedures");
    let of_procedures = own.linked().into_iter().filter(|page| page.title().starts_with('`'));
    [own].into_iter().chain(shared).chain(of_procedures).collect()
}

/// The rows that explain one option, from the nearest page that has any.
pub fn explaining(owner: &str, option: &str) -> Vec<Documented> {
    let on_page = |page| {
        let mut rows = documented(page);
        rows.retain(|row| row.names.contains(&option));
        Some(rows).filter(|rows| !rows.is_empty())
    };
    pages_for(owner).into_iter().find_map(on_page).unwrap_or_default()
}

/// Each function's name and what it gives.
pub fn functions() -> Vec<(&'static str, &'static str)> {
    let tables = Page::named("functions").into_iter().flat_map(Page::tables);
    let mut functions = Vec::new();
    for row in tables.filter(|it| it.header[0] != "Operator").flat_map(|it| &it.rows) {
        let names = code_spans(&row[0]).filter_map(|code| Some(code.split_once('(')?.0));
        let names = names.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        functions.extend(names.map(|name| (name, row[1].as_str())));
    }
    functions
}
