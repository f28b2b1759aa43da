//! Runs the examples of the README and the manual.
//!
//! A page's `cypher` blocks run in order, in one fresh database, in a folder that has the tour's
//! files under `tour/`. A block fenced as `csv NAME` (or any language and a file name) is a file there.

use std::fs;

use ballroom::{Database, params};
use tempfile::TempDir;

use crate::support::{files_in, repository};

#[test]
fn examples_run() {
    let mut statements = 0;
    for page in files_in(&repository("docs"), "md").into_iter().chain([repository("README.md")]) {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("tour")).unwrap();
        for file in files_in(&repository("examples/tour"), "csv") {
            fs::copy(&file, folder.path().join("tour").join(file.file_name().unwrap())).unwrap();
        }
        let mut session = Database::open(folder.path().join("example.db")).unwrap().session();
        session.set_folder(folder.path());

        for block in fs::read_to_string(&page).unwrap().split("```").skip(1).step_by(2) {
            let (fence, text) = block.split_once('\n').unwrap();
            if let Some((_, name)) = fence.split_once(' ') {
                fs::write(folder.path().join(name), text).unwrap();
            }
            for piece in ballroom::split(text).into_iter().filter(|_| fence == "cypher") {
                if let Err(error) = session.query(&piece.text, &params! {}) {
                    panic!("{}: {error}\n{}", page.display(), piece.text);
                }
                statements += 1;
            }
        }
    }
    assert!(statements > 0);
}
