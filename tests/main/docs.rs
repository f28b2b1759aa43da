//! Holds the README and the manual to the product.
//!
//! A page's examples run in order, in a folder with copies of `examples/` and `examples/tour/`:
//!
//! | Fence | The block is |
//! |---|---|
//! | `cypher` | run in the page's one database |
//! | `sh` | run by `sh`, with the built `ballroom` |
//! | `csv NAME`, or any language and a file name | a file there |
//! | `rust`, `python` | left to the doctests and to the Python package's tests |
//! | `text`, `toml` | not an example |

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ballroom::{Database, Session, params};
use regex::Regex;
use tempfile::TempDir;

use crate::support::{data_set, files_in, repository, shell};

fn pages() -> Vec<PathBuf> {
    [files_in(&repository("docs"), "md"), vec![repository("README.md")]].concat()
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap()
}

/// Each block's fence and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Where a reader would try a page's examples.
struct Desk {
    session: Session,
    folder: TempDir,
}

impl Desk {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let examples = repository("examples");
        for file in [files_in(&examples, "csv"), files_in(&examples, "cypher")].concat() {
            for copies in [folder.path(), &folder.path().join("examples")] {
                let copy = copies.join(file.strip_prefix(&examples).unwrap());
                fs::create_dir_all(copy.parent().unwrap()).unwrap();
                fs::copy(&file, copy).unwrap();
            }
        }
        let mut session = Database::open(folder.path().join("example.db")).unwrap().session();
        session.set_folder(folder.path());
        Self { session, folder }
    }

    fn run_statements(&mut self, text: &str) -> Result<(), String> {
        for piece in ballroom::split(text) {
            let failed = |cause: String| format!("{cause}\n{}", piece.text);
            let rows = self.session.query(&piece.text, &params! {});
            let rows = rows.map_err(|error| failed(error.to_string()))?;
            if let Some(slip) = rows.notices().iter().find(|it| it.contains("did you mean")) {
                return Err(failed(slip.clone()));
            }
        }
        Ok(())
    }

    /// Commands that build, install, test or benchmark would take hours, or run this test again. Of
    /// those, only the files that they name are checked.
    fn run_commands(&self, text: &str) -> Result<(), String> {
        let tool =
            r"(?m)^(\w+=\S+ )*(cargo|pip|maturin|python[\d.]*|pytest|\.ci/\S+)( (.*\\\n)*.*)?$";
        let (tool, path) = (Regex::new(tool).unwrap(), Regex::new(r"\b[\w/]+\.py\b").unwrap());
        let text = text.replace("cargo run --release --", "ballroom");
        for named in tool.find_iter(&text).flat_map(|line| path.find_iter(line.as_str())) {
            if !repository(named.as_str()).exists() {
                return Err(format!("there is no {}", named.as_str()));
            }
        }
        let script = format!("ballroom() {{ \"$0\" \"$@\"; }}\n{}", tool.replace_all(&text, ""));
        let output = Command::new("sh")
            .args(["-ec", &script, env!("CARGO_BIN_EXE_ballroom")])
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let failure = || format!("{}\n{text}", String::from_utf8_lossy(&output.stderr));
        output.status.success().then_some(()).ok_or_else(failure)
    }

    fn count(&mut self, query: &str) -> i64 {
        self.session.query(query, &params! {}).unwrap().next().unwrap().get(0).unwrap()
    }
}

#[test]
fn examples_run() {
    let (mut examples, mut failures) = (0, Vec::new());
    let doctested = read(&repository("src/lib.rs"));
    for page in pages() {
        let (mut desk, name) = (Desk::new(), page.file_name().unwrap().to_str().unwrap());
        let outcome = blocks(&read(&page)).try_for_each(|(fence, text)| {
            examples += 1;
            match (fence, fence.split_once(' ')) {
                ("cypher", _) => desk.run_statements(text),
                ("sh", _) if cfg!(unix) => desk.run_commands(text),
                (_, Some((_, file))) => {
                    fs::write(desk.folder.path().join(file), text).map_err(|it| it.to_string())
                }
                _ if fence.starts_with("rust") && doctested.contains(&format!("/{name}\"")) => {
                    Ok(())
                }
                ("python" | "sh" | "text" | "toml", _) => Ok(()),
                _ => Err(format!("nothing runs a block fenced as `{fence}` here")),
            }
        });
        failures.extend(outcome.err().map(|failure| format!("{}: {failure}", page.display())));
    }
    assert!(examples > 50 && failures.is_empty(), "{}", failures.join("\n\n"));
}

/// The tutorial's walk on the tour, and its walk on a wide table.
fn tutorial() -> [String; 2] {
    let page = read(&repository("docs/tutorial.md"));
    let (tour, wide) = page.split_once("## If you have one wide table").unwrap();
    [tour, wide].map(|part| blocks(part).filter(|it| it.0 == "cypher").map(|it| it.1).collect())
}

#[test]
fn the_tutorial_finds_what_it_says() {
    let mut desk = Desk::new();
    desk.run_statements(&tutorial()[0]).unwrap();
    assert_eq!(desk.count("MATCH (p:Paper) RETURN count(DISTINCT p.field)"), 4);
    let pairs = "MATCH (p:Paper WHERE p.id <> 'mine') RETURN count(DISTINCT [p.field, p.subject])";
    assert_eq!(desk.count(pairs), 4);
    assert_eq!(
        desk.count("MATCH (a {id: 'mine'})-->(b) WHERE a.field = b.field RETURN count(*)"),
        1
    );
    assert!(read(&desk.folder.path().join("map.html")).contains("quasars"));
}

#[test]
fn the_tutorial_takes_the_raw_table_of_films() {
    let Some(data) = data_set("imdb") else { return };
    let mut desk = Desk::new();
    let file = "movie_metadata.csv";
    fs::copy(data.join(file), desk.folder.path().join(file)).unwrap();
    desk.run_statements(&tutorial()[1]).unwrap();

    // Counted apart from Ballroom, with Python's `csv`.
    assert_eq!(desk.count("MATCH (f:Film) RETURN count(f)"), 4_919);
    assert_eq!(desk.count("MATCH (p:Person) RETURN count(p)"), 8_491);
    assert_eq!(desk.count("MATCH ()-[e:WORKED_ON]->() RETURN count(e)"), 19_394);
    assert_eq!(desk.count("MATCH (:Film {title: 'Avatar'})<--(p) RETURN count(p)"), 4);
    let described = "CALL describe_communities('scene') YIELD size, terms, members
        WHERE size >= 100 AND size(terms) > 0 AND size(members) > 0 RETURN count(*)";
    let count = desk.count(described);
    assert!((4..=60).contains(&count), "{count}");
    assert!(read(&desk.folder.path().join("films.html")).contains("James Cameron"));
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    read(page).split("```").step_by(2).collect()
}

#[test]
fn links_lead_somewhere_and_every_page_is_reached() {
    let link = Regex::new(r"\]\(([^()\s#]*)(?:#([^()\s]+))?\)").unwrap();
    let code = Regex::new("`[^`]*`").unwrap();
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let (mut reached, mut broken) = (BTreeSet::new(), Vec::new());
    for page in pages().into_iter().chain([repository("ARCHITECTURE.md")]) {
        let text = prose(&page);
        let text = code.replace_all(&text, "");
        for found in link.captures_iter(&text).filter(|found| !found[1].contains("://")) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: regex::Match| {
                let text = prose(&target);
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            } else if target != page {
                reached.insert(target.canonicalize().unwrap());
            }
        }
    }
    let is_start = |page: &PathBuf| page.ends_with("README.md");
    let lost = pages().into_iter().filter(|page| !is_start(page));
    let lost = lost.filter(|page| !reached.contains(&page.canonicalize().unwrap()));
    broken.extend(lost.map(|page| format!("nothing links to {}", page.display())));
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_page_of_the_shell_has_its_options_and_commands() {
    let (page, folder) = (read(&repository("docs/shell.md")), TempDir::new().unwrap());
    let usage = shell(folder.path(), &["--help"], "").ok();
    for option in Regex::new(r"--[a-z-]+").unwrap().find_iter(&usage).map(|it| it.as_str()) {
        let is_exempt = ["--help", "--version", "--command", "--file"].contains(&option);
        assert!(is_exempt || page.contains(&format!("`{option}")), "{option}");
    }
    let help = shell(folder.path(), &["-c", ":help"], "").ok();
    let commands = |text: &str, start| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!(commands(&help, "  :"), commands(&page, "| `:"));
    for usage in help.lines().filter(|line| line.starts_with("  :")) {
        let usage = usage.trim().split("  ").next().unwrap().replace('|', r"\|");
        assert!(page.contains(&format!("| `{usage}` |")), "{usage}");
    }
}
