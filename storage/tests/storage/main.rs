//! The store through its public interface.

mod files;
mod hubs;
mod model;
mod rules;
mod values;

use ballroom_storage::{ColumnType, Store, TableDefinition, Transaction, Value};

const NO_LABELS: &[&str] = &[];
const NO_PROPERTIES: &[(&str, Value)] = &[];

fn definition(name: &str, columns: &[(&str, ColumnType)], key: Option<&str>) -> TableDefinition {
    TableDefinition {
        name: name.to_owned(),
        columns: columns.iter().map(|(name, kind)| (name.to_string(), kind.clone())).collect(),
        key: key.map(str::to_owned),
        ..TableDefinition::default()
    }
}

fn commit<T>(store: &Store, write: impl FnOnce(&mut Transaction) -> T) -> T {
    let mut transaction = store.begin().unwrap();
    let outcome = write(&mut transaction);
    transaction.commit().unwrap();
    outcome
}

/// Copies the files of an open database, as killing its process would leave them.
fn copy_folder(from: &std::path::Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}
