//! The tests of the whole product, in one binary so that it is linked once.

mod docs;
#[cfg(unix)]
mod durability;
mod embedding;
mod files;
mod format;
mod library;
mod limits;
mod maintenance;
mod nearest;
mod optimizer;
mod patterns;
mod real_data;
mod robustness;
mod scripts;
#[cfg(feature = "sentence-model")]
mod sentences;
mod shell;
mod stored_links;
mod support;
mod transactions;
