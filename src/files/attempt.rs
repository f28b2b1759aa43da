//! What loads of nodes and of edges have in common.

use ballroom_storage::{Array, Data, Transaction, Value};

use super::plan::Plan;
use super::skip::Skipped;
use super::source::{Extent, Lines, Setback, Source};
use crate::error::{Error, Result};
use crate::query::WriteCounts;

/// A load of nodes, or of edges.
pub(super) trait Load {
    fn plan(&mut self) -> &mut Plan;

    /// Guesses the types, and whatever depends on them, from `extent` of the source.
    fn infer(&mut self, source: &dyn Source, extent: Extent) -> Result<(), Setback>;

    /// Makes any tables and appends every row.
    fn attempt(
        &mut self,
        source: &dyn Source,
        transaction: &mut Transaction,
    ) -> Result<Outcome, Setback>;
}

/// What a load did.
#[derive(Default)]
pub(super) struct Outcome {
    pub counts: WriteCounts,
    /// What became of the rows, such as `3 nodes`.
    pub summary: String,
    pub notices: Vec<String>,
    pub skipped: Skipped,
}

/// Gives the store's complaint about one row the line of that row.
pub(super) fn locate(error: ballroom_storage::Error, source: &dyn Source, lines: &Lines) -> Error {
    let ballroom_storage::Error::Row { index, cause } = error else { return error.into() };
    let cause = Error::from(*cause);
    source.error(cause.kind(), lines.of(index), &cause)
}

/// About how much memory some arrays take.
pub(super) fn bytes_of(arrays: &[Array]) -> usize {
    let bytes = |array: &Array| match &array.data {
        Data::Vector { values, .. } => size_of_val(&values[..]),
        Data::String(strings) => strings.dictionary.iter().map(|text| text.len() + 12).sum(),
        Data::Values(values) => {
            let dim =
                |value: &Value| if let Value::Vector(it) = value { Some(it.len()) } else { None };
            values.len() * (64 + 4 * values.iter().find_map(dim).unwrap_or(0))
        }
        _ => 8 * array.len(),
    };
    arrays.iter().map(bytes).sum()
}

/// The number of values in some arrays that are not null.
pub(super) fn count_values(arrays: &[Array]) -> u64 {
    let nulls = |array: &Array| array.valid.iter().flatten().filter(|valid| !**valid).count();
    arrays.iter().map(|array| (array.len() - nulls(array)) as u64).sum()
}
