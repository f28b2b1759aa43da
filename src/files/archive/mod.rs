//! `EXPORT DATABASE` and `IMPORT DATABASE`: a folder with a schema script, Parquet files, and a
//! manifest that lists those and defines the tables that no statement could.

mod export;
mod import;
mod script;

pub(crate) use self::export::export_database;
pub(crate) use self::import::import_database;

use ballroom_storage::TableKind;

const VERSION: u64 = 1;
const MANIFEST: &str = "manifest.json";
const SCHEMA: &str = "schema.cypher";
const RESULTS: &str = "results.cypher";

const KINDS: [(&str, TableKind); 3] = [
    ("declared", TableKind::Declared),
    ("inferred", TableKind::Inferred),
    ("open", TableKind::Open),
];
