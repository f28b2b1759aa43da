//! What Tab offers.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::place::{Place, Wanted};
use crate::shell::arguments::Format;
use crate::shell::catalog::Catalog;
use crate::shell::commands::COMMANDS;
use crate::shell::help::{self, options};
use crate::shell::terminal::printable;
use crate::{KEYWORDS, quote_name};

/// Completes from the catalog, which the prompt renews after each statement.
pub struct Completion(pub Arc<Mutex<Catalog>>);

#[derive(Default)]
struct Candidate {
    /// What the typed text must start.
    name: String,
    /// What is put in its place.
    text: String,
    description: Option<String>,
}

impl Candidate {
    fn plain(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { text: name.clone(), name, description: None }
    }

    /// A name from the database, which may need backticks.
    fn name(name: &str) -> Self {
        Self { name: name.into(), text: quote_name(name).into(), description: None }
    }

    fn then(self, suffix: &str) -> Self {
        Self { text: self.text + suffix, ..self }
    }

    fn described(self, description: &str) -> Self {
        Self { description: Some(description.into()), ..self }
    }
}

impl Completer for Completion {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let catalog = self.0.lock();
        let (start, mut candidates) = match line[..cursor].trim_start().strip_prefix(':') {
            Some(command) if !command.contains('\n') => {
                let typed = command.split_once(' ').map_or(command, |(_, it)| it.trim_start());
                (cursor - typed.len(), in_command(command, typed, &catalog))
            }
            _ => in_statement(line, cursor, &catalog),
        };
        let typed = line[start..cursor].trim_start_matches('`').to_lowercase();
        // The editor would send a control character straight to the terminal.
        candidates.retain(|it| {
            it.name.to_lowercase().starts_with(&typed) && printable(&it.text) == it.text
        });
        candidates.sort_by_cached_key(|it| (it.name.to_lowercase(), it.text.clone()));
        candidates.dedup_by(|a, b| a.text == b.text);
        let suggestion = |candidate: Candidate| Suggestion {
            value: candidate.text,
            display_override: Some(candidate.name),
            description: candidate.description,
            span: Span::new(start, cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(candidates.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

fn in_command(command: &str, typed: &str, catalog: &Catalog) -> Vec<Candidate> {
    let Some((name, _)) = command.split_once(' ') else {
        let gap = |argument: &str| if argument.is_empty() { "" } else { " " };
        let commands = COMMANDS.iter();
        return commands
            .map(|it| Candidate::plain(it.name).then(gap(it.argument)).described(it.purpose))
            .collect();
    };
    let names = match name {
        "help" => help::topics(catalog),
        "schema" => [Wanted::Table, Wanted::Subgraph, Wanted::StoredResult]
            .iter()
            .flat_map(|wanted| names(wanted, catalog))
            .collect(),
        "format" => Format::names(),
        "timing" => vec!["on".into(), "off".into()],
        "param" => catalog.parameters.clone(),
        "read" => files(typed),
        _ => Vec::new(),
    };
    names.into_iter().map(Candidate::plain).collect()
}

fn in_statement(line: &str, cursor: usize, catalog: &Catalog) -> (usize, Vec<Candidate>) {
    let Place { wanted, start, quote } = Place::at(line, cursor);
    if let Some(quote) = quote {
        let names = match wanted {
            Wanted::File => files(&line[start..cursor]),
            wanted => names(&wanted, catalog),
        };
        let in_string = |name: String| {
            let is_finished = !name.ends_with('/') && !line[cursor..].starts_with(quote);
            let text = name.replace('\\', r"\\").replace(quote, &format!(r"\{quote}"));
            Candidate { name, text, description: None }.then(if is_finished { quote } else { "" })
        };
        return (start, names.into_iter().map(in_string).collect());
    }
    let candidates = match &wanted {
        Wanted::Procedure => (catalog.procedures.iter())
            .map(|it| Candidate::plain(&it.name).then("(").described(&it.purpose))
            .collect(),
        Wanted::Option(owner) => option_names(owner, catalog),
        Wanted::Word(variables) => {
            let keywords = KEYWORDS.iter().map(|&keyword| Candidate::plain(keyword));
            let functions = options::functions().into_iter();
            let functions = functions.map(|(name, _)| Candidate::plain(name).then("("));
            keywords
                .chain(functions)
                .chain(variables.iter().map(|it| Candidate::name(it)))
                .collect()
        }
        Wanted::Column(_) | Wanted::Parameter => {
            names(&wanted, catalog).into_iter().map(Candidate::plain).collect()
        }
        _ => names(&wanted, catalog).iter().map(|name| Candidate::name(name)).collect(),
    };
    (start, candidates)
}

fn option_names(owner: &str, catalog: &Catalog) -> Vec<Candidate> {
    let (names, sign) = match catalog.procedure(owner) {
        Some(procedure) => (procedure.options.iter().map(String::as_str).collect(), ": "),
        None => {
            let rows = options::pages_for(owner).into_iter().flat_map(options::documented);
            (rows.flat_map(|row| row.names).collect::<Vec<_>>(), " = ")
        }
    };
    let candidate = |name: &str| {
        let rows = options::explaining(owner, name);
        let description = match &rows[..] {
            [first, _, ..] if first.term.contains('\'') => choices(&rows).join(", "),
            [first, ..] => first.meaning.replace('`', ""),
            [] => String::new(),
        };
        Candidate::plain(name).then(sign).described(&description)
    };
    names.into_iter().map(candidate).collect()
}

/// The strings that the manual offers for an option.
fn choices(rows: &[options::Documented]) -> Vec<String> {
    let in_terms = rows.iter().flat_map(|row| row.term.split('\'').skip(1).step_by(2));
    let mut choices: Vec<_> = in_terms.collect();
    if choices.is_empty() {
        let spans = rows.iter().flat_map(|row| row.meaning.split('`').skip(1).step_by(2));
        choices.extend(spans.filter_map(|code| code.strip_prefix('\'')?.strip_suffix('\'')));
    }
    choices.into_iter().map(String::from).collect()
}

fn names(wanted: &Wanted, catalog: &Catalog) -> Vec<String> {
    let tables = |holds_edges| {
        let tables = catalog.tables.iter().filter(move |it| it.holds_edges == holds_edges);
        tables.map(|table| table.name.clone()).filter(|name| !name.is_empty())
    };
    let results = || catalog.results.iter().map(|result| result.name.clone());
    match wanted {
        Wanted::Label => tables(false).chain(catalog.labels.iter().cloned()).collect(),
        Wanted::EdgeType => tables(true).collect(),
        Wanted::Table => tables(false).chain(tables(true)).collect(),
        Wanted::Subgraph => catalog.subgraphs.iter().map(|(name, _)| name.clone()).collect(),
        Wanted::StoredResult => results().collect(),
        Wanted::Parameter => catalog.parameters.clone(),
        Wanted::Property(label) => {
            let owner = catalog.tables.iter().find(|it| Some(&it.name) == label.as_ref());
            let tables = catalog.tables.iter().filter(|it| match (owner, label) {
                (Some(owner), _) => std::ptr::eq(*it, owner),
                (None, Some(_)) => !it.holds_edges,
                (None, None) => true,
            });
            let columns = tables.flat_map(|it| &it.columns).map(|column| column.name.clone());
            columns.chain(results().filter(|_| owner.is_none_or(|it| !it.holds_edges))).collect()
        }
        Wanted::Column(procedure) => {
            catalog.procedure(procedure).map(|it| it.yields.clone()).unwrap_or_default()
        }
        Wanted::Subject(procedure) => match catalog.procedure(procedure) {
            Some(it) if it.usage.contains("('subgraph'") => names(&Wanted::Subgraph, catalog),
            Some(it) if it.usage.contains("('property'") => names(&Wanted::Property(None), catalog),
            _ => results().collect(),
        },
        Wanted::OptionValue { owner, option } => {
            let wanted = match &**option {
                "label" | "from" | "to" => Wanted::Label,
                "type" | "write" => Wanted::EdgeType,
                "subgraph" => Wanted::Subgraph,
                "store" | "model" => Wanted::StoredResult,
                "features" | "weight" | "embedding" | "community" | "truth" | "relation"
                | "color" | "caption" => Wanted::Property(None),
                _ => return choices(&options::explaining(owner, option)),
            };
            names(&wanted, catalog)
        }
        Wanted::Nothing | Wanted::Procedure | Wanted::Option(_) => Vec::new(),
        Wanted::File | Wanted::Word(_) => Vec::new(),
    }
}

/// The paths in the folder that `typed` reaches into.
fn files(typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let path = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let is_shown = !name.starts_with('.') || start.starts_with('.');
        is_shown.then(|| format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    entries.filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAPH: &str = r"
        CREATE NODE TABLE Paper (id INT64 PRIMARY KEY, title STRING, `page count` INT64);
        CREATE NODE TABLE Lab (id INT64 PRIMARY KEY, town STRING);
        CREATE REL TABLE CITES (FROM Paper TO Paper, time DATE);
        CREATE (:Paper {id: 1})-[:CITES]->(:Paper:Prize {id: 2});
        CREATE SUBGRAPH cited AS (:Paper)-[:CITES]->(:Paper);
        CALL communities('cited', {store: 'topic'});";

    #[test]
    fn each_place_is_offered_what_belongs_there() {
        let mut completion = Completion(Arc::new(Mutex::new(Catalog::after(GRAPH))));
        // `^` is the cursor.
        for (line, expected) in [
            ("mat^", "MATCH"),
            ("MATCH (n:^", "Lab Paper Prize"),
            ("MATCH (n:Lab|p^", "Paper Prize"),
            ("MATCH (n) WHERE n:L^", "Lab"),
            ("MATCH ()-[:^", "CITES"),
            ("MATCH (p:Paper) RETURN p.t^", "title topic"),
            ("MATCH (p:Paper) RETURN p.p^", "`page count`"),
            ("MATCH (p:Paper) RETURN p.`page c^", "`page count`"),
            ("MATCH (p:Paper) RETURN 1; MATCH (p:Lab) RETURN p.t^", "topic town"),
            ("RETURN [c.^ | (:Paper)-[c:CITES]->()]", "time"),
            ("MATCH (n) RETURN n.t^", "time title topic town"),
            ("MATCH (:Lab {id: 1, tow^", "town"),
            ("MATCH (paper) RETURN pap^", "paper"),
            ("RETURN COUNT { (n:L^", "Lab"),
            ("RETURN toUp^", "toUpper("),
            ("RETURN $^", "top"),
            ("CALL predi^", "predict_links("),
            ("CALL communities('^", "cited'"),
            ("CALL refresh('^')", "topic"),
            ("CALL communities({k: 2, reso^", "resolution: "),
            ("CALL communities({method: 'l^", "leiden' louvain'"),
            ("CALL embed({features: ['id', \"ti^", "time\" title\""),
            ("CALL communities() YIELD node AS n, ^", "community node"),
            ("COPY ^", "CITES Lab Paper"),
            ("COPY Paper FROM 'a.csv' (key = 'id', valid_a^", "valid_at = "),
            ("COPY CITES FROM 'a.csv' (from = 'L^", "Lab'"),
            ("COPY CITES FROM 'a.csv' (missing = 'c^", "create'"),
            ("COPY Paper FROM 'examples/tour/pa^", "examples/tour/papers.csv'"),
            ("USE ^", "cited"),
            ("DROP RESULT ^", "topic"),
            ("CREATE INDEX ON Lab (tow^", "town"),
            ("RETURN 'mat^", ""),
            ("// mat^", ""),
            (":sc^", "schema "),
            (":format js^", "json jsonl"),
            (":help tut^", "tutorial"),
            (":read exa^", "examples/"),
        ] {
            let found = completion.complete(&line.replace('^', ""), line.find('^').unwrap());
            let found: Vec<_> = found.suggestions().iter().map(|it| &*it.value).collect();
            assert_eq!(found.join(" "), expected, "{line}");
        }
    }

    #[test]
    fn any_cursor_in_any_text_is_safe() {
        let mut completion = Completion(Arc::new(Mutex::new(Catalog::after(""))));
        for text in [":é 漢", "CALL é({`ü: ['漢\\', $ñ]}) ) ] YIELD , , /* é", "(:é|{.\"ß\\"]
        {
            for cursor in (0..=text.len()).filter(|&at| text.is_char_boundary(at)) {
                let found = completion.complete(text, cursor);
                assert!(found.suggestions().iter().all(|it| text.is_char_boundary(it.span.start)));
            }
        }
    }

    #[test]
    fn the_functions_on_offer_exist() {
        let (database, functions) = (crate::Database::temporary().unwrap(), options::functions());
        assert!(functions.len() > 80, "{}", functions.len());
        for (name, _) in functions {
            let error = database.query(&format!("RETURN {name}()"), crate::Map::new()).err();
            assert!(error.is_none_or(|it| !it.message().contains("no function")), "{name}");
        }
    }
}
