//! `:help`
//!
//! A procedure's options and columns are those that it declares, so that help offers just what a
//! call accepts. Their meanings come from the manual, which is built in.

mod manual;
pub mod options;

use self::manual::{Block, PAGES, Page, Table, code_spans};
use super::catalog::{Catalog, Procedure};
use super::commands::COMMANDS;
use super::report::Stop;
use super::terminal::{glossary, heading, wrapped};

/// How many passages of the manual answer for a function or a keyword.
const MOST_PASSAGES: usize = 5;

pub fn topics(catalog: &Catalog) -> Vec<String> {
    let procedures = catalog.procedures.iter().map(|procedure| procedure.name.clone());
    procedures.chain(PAGES.iter().map(|page| page.name.into())).collect()
}

pub fn about(topic: &str, catalog: &Catalog) -> Result<String, Stop> {
    let topic = topic.trim_start_matches(':').trim_end_matches(['(', ')']);
    let text = if topic.is_empty() {
        overview(catalog)
    } else if let Some(procedure) = catalog.procedure(topic) {
        of_procedure(procedure)
    } else if topic.eq_ignore_ascii_case("copy") {
        options::pages_for(topic).into_iter().map(of_copy).collect()
    } else if let Some(page) = Page::named(topic.trim_end_matches(".md")) {
        page.blocks.iter().map(render).collect()
    } else if let Some(command) = COMMANDS.iter().find(|command| command.name == topic) {
        heading(&format!(":{} {}", command.name, command.argument)) + &wrapped("", command.purpose)
    } else {
        passages(topic)
    };
    if text.is_empty() {
        let distance = |known: &String| strsim::osa_distance(&topic.to_lowercase(), known);
        let nearest =
            topics(catalog).into_iter().min_by_key(distance).filter(|it| distance(it) < 4);
        let hint = nearest.map_or(":help lists the topics".into(), |it| format!("try :help {it}"));
        return Err(Stop::new(&format!("there is no help on `{topic}`")).with_hint(Some(&hint)));
    }
    Ok(text.trim_start_matches('\n').into())
}

fn overview(catalog: &Catalog) -> String {
    let commands = COMMANDS.iter().map(|it| (format!(":{} {}", it.name, it.argument), it.purpose));
    let commands: Vec<_> = commands.map(|(usage, purpose)| (usage, purpose.into())).collect();
    let procedures: Vec<_> = catalog.procedures.iter().map(|it| &*it.name).collect();
    let pages = PAGES.iter().filter(|page| !page.title().starts_with('`'));
    let mut pages: Vec<_> = pages.map(|page| page.name).collect();
    pages.sort_unstable();
    [
        wrapped("", "End a statement with `;`. Tab completes, Ctrl-R searches the history, and Ctrl-C cancels."),
        heading("Commands") + &glossary(&commands),
        heading("Procedures, as in :help communities") + &wrapped("  ", &procedures.join(", ")),
        heading("The manual, as in :help tutorial") + &wrapped("  ", &pages.join(", ")),
    ]
    .concat()
}

fn of_procedure(procedure: &Procedure) -> String {
    let Procedure { name, usage, purpose, options: declared, yields } = procedure;
    let mut text = heading(&format!("CALL {usage}"));
    text += &wrapped("  ", &format!("It {purpose}, and yields {}.", yields.join(", ")));

    let mut unexplained: Vec<_> = declared.iter().map(String::as_str).collect();
    let (mut entries, mut borrowed) = (Vec::new(), String::new());
    let pages = options::pages_for(name);
    for (nearness, &page) in pages.iter().enumerate() {
        let mut rows = options::documented(page);
        rows.retain(|row| row.names.iter().any(|name| unexplained.contains(name)));
        let (here, rest): (Vec<_>, _) =
            unexplained.iter().partition(|it| rows.iter().any(|row| row.names.contains(it)));
        unexplained = rest;
        if nearness == 0 || page.name == "procedures" {
            entries.extend(rows.into_iter().map(|row| (row.term, row.meaning)));
        } else if !here.is_empty() {
            borrowed += &wrapped("  ", &format!("As in {}: {}", page.title(), here.join(", ")));
        }
    }
    if !unexplained.is_empty() {
        borrowed += &wrapped("  ", &format!("Also: {}", unexplained.join(", ")));
    }
    if !declared.is_empty() {
        text += &(heading("Options") + &glossary(&entries) + &borrowed);
    }

    let Some(page) = pages.first() else { return text };
    if let Some(example) = example(page, name) {
        text += &(heading("Example") + &indented(format!("{example};").lines(), "  "));
    }
    text + &more(page)
}

/// The first paragraph of the page on files, and its options.
fn of_copy(page: &'static Page) -> String {
    let rows = options::documented(page).into_iter();
    let entries: Vec<_> = rows.map(|row| (row.term, row.meaning)).collect();
    let start: String = page.blocks.iter().take(2).map(render).collect();
    start + &heading("Options of COPY FROM, then of COPY TO") + &glossary(&entries) + &more(page)
}

fn more(page: &Page) -> String {
    format!("\nThe whole page: :help {}.md\n", page.name)
}

/// The first statement on a page that calls a procedure.
fn example(page: &Page, procedure: &str) -> Option<String> {
    let statements = page.blocks.iter().flat_map(|block| match block {
        Block::Code(lines) => crate::split(&lines.join("\n")),
        _ => Vec::new(),
    });
    statements.map(|piece| piece.text).find(|text| text.contains(&format!("CALL {procedure}(")))
}

/// The first rows and paragraphs of the manual that have a word in their code.
fn passages(word: &str) -> String {
    let word = word.to_lowercase();
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let is_in = |code: &str| {
        let code = code.to_lowercase();
        let stands_alone = |(at, _)| {
            !code[..at].ends_with(is_letter) && !code[at + word.len()..].starts_with(is_letter)
        };
        code.match_indices(&word).any(stands_alone)
    };
    let mentions = |text: &str| code_spans(text).any(is_in);
    let is_function = options::functions().iter().any(|(it, _)| it.eq_ignore_ascii_case(&word));

    let mut found = Vec::new();
    for page in PAGES.iter().filter(|page| !is_function || page.name == "functions") {
        for block in &page.blocks {
            match block {
                Block::Paragraph(text) | Block::Item(_, text) if !is_function && mentions(text) => {
                    found.push((page.name, wrapped("  ", text)));
                }
                Block::Table(table) => {
                    let searched = if is_function { 1 } else { table.header.len() };
                    let rows = table.rows.iter();
                    let rows = rows.filter(|row| row.iter().take(searched).any(|it| mentions(it)));
                    found.extend(rows.map(|row| (page.name, glossary(&[entry(table, row)]))));
                }
                _ => {}
            }
        }
    }
    found.truncate(MOST_PASSAGES);
    let of_page = |passages: &[(&str, String)]| {
        let texts: Vec<_> = passages.iter().map(|(_, text)| &**text).collect();
        heading(&format!("From :help {}.md", passages[0].0)) + &texts.join("\n")
    };
    found.chunk_by(|a, b| a.0 == b.0).map(of_page).collect()
}

fn render(block: &Block) -> String {
    match block {
        Block::Heading(title) => heading(&title.replace('`', "")),
        Block::Paragraph(text) => format!("\n{}", wrapped("", text)),
        Block::Item(bullet, text) => wrapped(&format!("  {bullet} "), text),
        Block::Code(lines) => format!("\n{}", indented(lines.iter().copied(), "    ")),
        Block::Table(table) => {
            let entries: Vec<_> = table.rows.iter().map(|row| entry(table, row)).collect();
            format!("\n{}", glossary(&entries))
        }
    }
}

fn entry(table: &Table, row: &[String]) -> (String, String) {
    (row[0].replace('`', ""), options::meaning(table, row))
}

fn indented<'a>(lines: impl Iterator<Item = &'a str>, indent: &str) -> String {
    lines.map(|line| format!("{indent}{line}").trim_end().to_owned() + "\n").collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_manual_explains_just_what_each_procedure_declares() {
        let mut faults = Vec::new();
        let procedures = Catalog::after("").procedures;
        for Procedure { name, options: declared, yields, .. } in &procedures {
            let page = Page::of_procedure(name).unwrap_or_else(|| panic!("{name} has no page"));
            let mut fault =
                |what: String| faults.push(format!("{name} in {}.md: {what}", page.name));
            for option in declared.iter().filter(|it| options::explaining(name, it).is_empty()) {
                fault(format!("no row explains `{option}`"));
            }
            // A page may also explain an option for a procedure that links to it.
            let reads_page = |it: &&Procedure| {
                options::pages_for(&it.name).iter().any(|read| read.name == page.name)
            };
            let taken: Vec<_> =
                procedures.iter().filter(reads_page).flat_map(|it| &it.options).collect();
            let is_declared = |option: &&str| taken.iter().any(|it| it == option);
            for row in options::documented(page).iter().filter(|_| !declared.is_empty()) {
                if !row.names.iter().all(is_declared) {
                    fault(format!("it does not take `{}`", row.term));
                }
            }
            let spans: Vec<_> = code_spans(page.text).flat_map(|it| it.split(", ")).collect();
            for column in yields.iter().filter(|column| !spans.contains(&column.as_str())) {
                fault(format!("the column `{column}` is not named"));
            }
            if example(page, name).is_none() {
                fault("there is no example".into());
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    #[test]
    fn the_manual_has_just_the_options_of_copy() {
        let documented = options::documented(Page::named("files").unwrap());
        let documented: BTreeSet<_> = documented.iter().flat_map(|row| &row.names).collect();
        let declared = crate::files::COPY_FROM_OPTIONS.iter().chain(crate::files::COPY_TO_OPTIONS);
        assert_eq!(documented, declared.collect());
    }
}
