//! Finds rows by the value of a property that has no index, through its column's own hash table.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{Records, Value};
use foldhash::fast::RandomState;

use super::{Batch, Column, Reader};
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::{Condition, Narrowing};

/// So few rows end the search for a better condition.
const FEW_ROWS: usize = 16;
/// Hashing pays if it leaves at most one row in this many.
const WORTHWHILE_NARROWING: usize = 8;
/// Hashing beats an ordered index if a batch looks up a value for each so many rows.
const ROWS_PER_LOOKUP: usize = 1024;

/// Each column that a scan compares, whether by `IN`, and with what in each input row.
pub struct Equalities<'a>(Vec<(&'a ballroom_storage::Column, bool, Column)>);

/// Dates and times that a typed comparison finds equal hash alike.
fn hash(value: &Value) -> u32 {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = STATE.build_hasher();
    functions::hash_value(value.as_time().map(Value::Int).as_ref().unwrap_or(value), &mut hasher);
    hasher.finish() as u32
}

impl<'a> Reader<'a> {
    /// A later filter repeats each condition, and so reports any that cannot be evaluated.
    pub(super) fn equalities(
        &self,
        records: &'a Records,
        seek: Option<&Condition>,
        narrowing: &Narrowing,
        input: &Batch,
    ) -> Equalities<'a> {
        let schema = records.schema();
        let hints = narrowing.hints.iter().filter(|hint| hint.op == BinaryOp::Equal);
        let conditions =
            seek.into_iter().chain(hints.filter(|h| seek.is_none_or(|s| s.key != h.key)));
        let is_indexed =
            |it: &Condition| schema.column(&it.key).is_some_and(|info| schema.is_indexed(info.id));
        let are_few = input.len == 1 || input.len * ROWS_PER_LOOKUP < records.count() as usize;
        if !narrowing.window.is_empty() || are_few && conditions.clone().any(is_indexed) {
            return Equalities(Vec::new());
        }
        let evaluated = conditions.filter_map(|Condition { key, op, value }| {
            let column = self.stored_column(records, key)?;
            column.expect_searches(input.len - 1);
            let values = self.evaluate(value, input).ok()?;
            if *op == BinaryOp::Equal && input.len > 1 {
                column.prefetch_searches((0..input.len).map(|row| values.get(row)));
            }
            Some((&**column, *op == BinaryOp::In, values))
        });
        Equalities(evaluated.collect())
    }
}

impl Equalities<'_> {
    /// The ascending rows that may match an input row; `None` if a scan is better.
    pub fn rows(&self, records: &Records, row: usize) -> Result<Option<Vec<u32>>> {
        let many = FEW_ROWS + records.count() as usize / WORTHWHILE_NARROWING;
        for most in [FEW_ROWS, many].into_iter().skip(usize::from(self.0.len() == 1)) {
            'conditions: for (column, is_list, values) in &self.0 {
                let (value, mut rows) = (values.get(row), Vec::new());
                let one = || Some(std::slice::from_ref(&value).into());
                let Some(items) = (if *is_list { functions::items(&value) } else { one() }) else {
                    continue;
                };
                for item in items.iter() {
                    if !records.candidates(column, (item, hash), most - rows.len(), &mut rows)? {
                        continue 'conditions;
                    }
                }
                rows.sort_unstable();
                rows.dedup();
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }
}
