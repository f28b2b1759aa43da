//! Every query of the openCypher conformance scenarios parses, unless it is meant to be refused.

use std::path::Path;
use std::{env, fs};

use ballroom_grammar::parse;

#[derive(Default)]
struct Scenario {
    queries: Vec<String>,
    /// The header, then a row for each run of an outline.
    examples: Vec<Vec<String>>,
    is_refused: bool,
}

fn scenarios(feature: &str) -> Vec<Scenario> {
    let mut all: Vec<Scenario> = Vec::new();
    let mut in_examples = false;
    let mut lines = feature.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    while let Some(line) = lines.next() {
        if line.starts_with("Scenario") || line.starts_with("Background") {
            all.push(Scenario::default());
            in_examples = false;
        }
        let Some(scenario) = all.last_mut() else { continue };
        if line == "\"\"\"" {
            let query: Vec<_> = lines.by_ref().take_while(|line| *line != "\"\"\"").collect();
            scenario.queries.push(query.join("\n"));
        } else if in_examples && line.starts_with('|') {
            let row = line.replace("\\|", "\0").replace("\\\\", "\\");
            scenario.examples.push(row.split('|').map(|c| c.trim().replace('\0', "|")).collect());
        }
        in_examples |= line.starts_with("Examples");
        scenario.is_refused |= line.contains("SyntaxError should be raised at compile time");
    }
    all
}

fn collect_queries(path: &Path, queries: &mut Vec<String>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|e| collect_queries(&e.unwrap().path(), queries));
    } else if path.extension().is_some_and(|extension| extension == "feature") {
        for mut scenario in scenarios(&fs::read_to_string(path).unwrap()) {
            if scenario.is_refused {
                scenario.queries.pop();
            }
            let Some((header, rows)) = scenario.examples.split_first() else {
                queries.extend(scenario.queries);
                continue;
            };
            for row in rows {
                queries.extend(scenario.queries.iter().map(|query| {
                    let cells = header.iter().zip(row).filter(|(name, _)| !name.is_empty());
                    cells.fold(query.clone(), |q, (name, cell)| {
                        q.replace(&format!("<{name}>"), cell)
                    })
                }));
            }
        }
    }
}

#[test]
fn every_valid_query_parses() {
    let Some(folder) = env::var_os("BALLROOM_TCK") else {
        eprintln!("skipped: BALLROOM_TCK is not set");
        return;
    };
    let mut queries = Vec::new();
    collect_queries(Path::new(&folder), &mut queries);
    assert!(!queries.is_empty());
    let failures: Vec<_> = queries
        .iter()
        .filter_map(|query| parse(query).err().map(|error| format!("{query:.300}\n  {error}")))
        .collect();
    println!("{} queries", queries.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
