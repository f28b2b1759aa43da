//! The checked-in databases keep opening, and damage to one never gives a wrong answer.

use std::fs;
use std::path::{Path, PathBuf};

use ballroom::{Database, params};
use tempfile::TempDir;

use crate::support::{files_in, repository, shell};

/// The files beneath a folder, by their paths from it.
fn files(folder: &Path) -> Vec<PathBuf> {
    let beneath = |entry: std::io::Result<fs::DirEntry>| {
        let (path, name) = entry.map(|it| (it.path(), PathBuf::from(it.file_name()))).unwrap();
        match path.is_dir() {
            true => files(&path).iter().map(|file| name.join(file)).collect(),
            false => vec![name],
        }
    };
    folder.read_dir().unwrap().flat_map(beneath).collect()
}

fn copy(folder: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in files(folder) {
        let target = copy.path().join(&file);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(folder.join(file), target).unwrap();
    }
    copy
}

fn sorted_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// Joins a person to a maintained community, and says whether they are in it.
fn maintains(db: &Database) -> ballroom::Result<bool> {
    let join = "MATCH (a:Person {id: 12}) CREATE (a)-[:KNOWS {weight: 1.0}]->(:Person {id: 99})";
    db.query(join, params! {})?;
    let same = "MATCH (a:Person {id: 12}), (b:Person {id: 99}) RETURN a.team = b.team";
    db.query(same, params! {})?.next().unwrap().get(0)
}

#[test]
fn every_format_opens_whole_and_takes_writes() {
    let (answers, read) = (repository("tests/formats"), repository("tests/formats/read.cypher"));
    let answers = files_in(&answers, "jsonl");
    assert!(!answers.is_empty());
    for answers in answers {
        let folder = copy(&answers.with_extension(""));
        let expected = sorted_lines(&fs::read_to_string(&answers).unwrap());
        // The writer's close moves the log into a segment, so the last look is at that.
        for mode in [&["--read-only"][..], &[], &[]] {
            let arguments = [&[".", "--format", "jsonl", "-f", read.to_str().unwrap()], mode];
            assert_eq!(sorted_lines(&shell(folder.path(), &arguments.concat(), "").ok()), expected);
        }
        assert!(maintains(&Database::open(&folder).unwrap()).unwrap());
    }
}

#[test]
fn damage_gives_right_answers_or_an_error_that_names_the_file() {
    let script = fs::read_to_string(repository("tests/formats/read.cypher")).unwrap();
    let answers = |folder: &Path| {
        let (db, mut answers) = (Database::open(folder)?, Vec::new());
        // Without the check that the script starts with, the queries meet the damage themselves.
        for text in script.lines().skip(1) {
            answers.extend(db.query(text, params! {})?.map(|it| it.values().to_vec()));
        }
        assert!(maintains(&db)?);
        Ok::<_, ballroom::Error>(answers)
    };
    let closed = copy(&repository("tests/formats/format-1"));
    drop(Database::open(&closed).unwrap());
    let expected = answers(copy(closed.path()).path()).unwrap();
    for file in files(closed.path()) {
        let bytes = fs::read(closed.path().join(&file)).unwrap();
        let places = (0..bytes.len()).step_by(bytes.len() / 6 + 1);
        let flipped = places.clone().map(|at| {
            let mut bytes = bytes.clone();
            bytes[at] ^= 0x04;
            Some(bytes)
        });
        let cut = places.step_by(3).map(|len| Some(bytes[..len].to_vec()));
        for damaged in flipped.chain(cut).chain([None]) {
            let folder = copy(closed.path());
            let path = folder.path().join(&file);
            damaged.map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it)).unwrap();
            match answers(folder.path()) {
                Ok(found) => assert!(found == expected, "{file:?}"),
                Err(error) => {
                    let is_named = error.message().contains(file.to_str().unwrap());
                    assert!(is_named && !file.starts_with("state"), "{file:?}: {error}");
                }
            }
        }
    }
}
