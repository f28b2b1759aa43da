//! Runs the text files of statements and expected rows in `tests/scripts`, whose README gives
//! their format.

use std::fs;
use std::path::Path;

use ballroom::render::{self, Style};
use ballroom::{Database, Error, Map, Rows, Session};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::support::{files_in, repository};

const STYLE: Style = Style { most_items: None, digits: Some(6) };

#[test]
fn scripts() {
    let filter = std::env::var("SCRIPT").unwrap_or_default();
    let mut files = files_in(&repository("tests/scripts"), "test");
    files.retain(|file| file.to_string_lossy().contains(&filter));
    assert!(!files.is_empty(), "no script matches `{filter}`");
    let failures: Vec<String> = files.par_iter().flat_map(|file| run_file(file)).collect();
    assert!(failures.is_empty(), "{} cases failed\n\n{}", failures.len(), failures.join("\n\n"));
}

fn run_file(file: &Path) -> Vec<String> {
    let rewrites = std::env::var_os("REWRITE").is_some();
    let text = fs::read_to_string(file).unwrap();
    let mut script = Script::new();
    let (mut failures, mut rewritten, mut line) = (Vec::new(), Vec::new(), 1);
    for case in text.trim_end().split("\n\n") {
        let (input, expected) = match case.split_once("\n----") {
            Some((input, expected)) => (input, Some(expected.trim_start_matches('\n'))),
            None => (case, None),
        };
        let (found, failed) = script.run_case(input);
        if expected.map_or(failed, |expected| expected != found && !rewrites) {
            let (file, expected) = (file.display(), expected.unwrap_or("success"));
            failures.push(format!(
                "{file}:{line}\n{input}\n-- expected\n{expected}\n-- found\n{found}"
            ));
        }
        let output = if expected.is_some() { format!("\n----\n{found}") } else { String::new() };
        rewritten.push(format!("{input}{}", output.trim_end()));
        line += case.matches('\n').count() + 2;
    }
    if rewrites {
        fs::write(file, rewritten.join("\n\n") + "\n").unwrap();
    }
    failures
}

struct Script {
    session: Option<Session>,
    folder: TempDir,
    parameters: Map,
    headers: bool,
    counts: bool,
}

impl Script {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { session: None, folder, parameters: Map::new(), headers: false, counts: false }
    }

    /// What the case prints, and whether a statement failed.
    fn run_case(&mut self, input: &str) -> (String, bool) {
        let lines = input.lines().skip_while(|line| line.is_empty() || line.starts_with('#'));
        let input = lines.collect::<Vec<_>>().join("\n");
        if let Some(directive) = input.strip_prefix('!') {
            self.obey(directive);
            return (String::new(), false);
        }
        let (mut lines, mut failed) = (Vec::new(), false);
        for statement in ballroom::split(&input).into_iter().map(|piece| piece.text) {
            match self.query(&statement) {
                Ok(rows) => lines.extend(self.print(rows, statement.contains("ORDER BY"))),
                Err(error) => {
                    lines.push(describe(&error, &statement));
                    failed = true;
                }
            }
        }
        let folder = format!("{}/", self.folder.path().display());
        (lines.join("\n").replace(&folder, ""), failed)
    }

    fn obey(&mut self, directive: &str) {
        let split = |text: &'_ str| {
            let (word, rest) = text.split_once([' ', '\n']).unwrap_or((text, ""));
            (word.to_owned(), rest.to_owned())
        };
        let (verb, rest) = split(directive);
        let (name, rest) = split(&rest);
        match &*verb {
            "reopen" => self.session = None,
            "headers" => self.headers = true,
            "counts" => self.counts = true,
            "file" => fs::write(self.folder.path().join(name), rest + "\n").unwrap(),
            "param" => {
                let row = self.query(&format!("RETURN {rest}")).unwrap().next().unwrap();
                self.parameters.insert(name.into(), row.values()[0].clone());
            }
            _ => panic!("there is no directive !{verb}"),
        }
    }

    fn query(&mut self, statement: &str) -> ballroom::Result<Rows> {
        let folder = self.folder.path();
        let session = self.session.get_or_insert_with(|| {
            let mut session = Database::open(folder.join("db")).unwrap().session();
            session.set_folder(folder);
            session
        });
        session.query(statement, &self.parameters)
    }

    fn print(&self, rows: Rows, is_ordered: bool) -> Vec<String> {
        let mut lines: Vec<_> = rows.notices().iter().map(|it| format!("notice: {it}")).collect();
        if self.counts && !rows.counts().is_empty() {
            lines.push(rows.counts().to_string());
        }
        if self.headers && !rows.columns().is_empty() {
            lines.push(rows.columns().join(" | "));
        }
        let (graph, first_row) = (rows.graph().clone(), lines.len());
        for row in rows {
            let cells = row.values().iter().map(|it| render::literal(it, &graph, STYLE).unwrap());
            lines.push(cells.collect::<Vec<_>>().join(" | "));
        }
        if !is_ordered {
            lines[first_row..].sort();
        }
        lines
    }
}

fn describe(error: &Error, statement: &str) -> String {
    let place = error.span().map_or("", |span| &statement[span.start..span.end]);
    let place = place.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("error[{:?}] at `{place}`: {error}", error.kind())
}
