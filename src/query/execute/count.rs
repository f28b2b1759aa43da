//! Counts the rows of a scan from the sizes of tables, or from their time indexes.

use ballroom_grammar::ast;
use ballroom_storage::Records;

use super::scan::EventRange;
use super::time::Period;
use super::{Batch, Owner, Reader};
use crate::error::Result;
use crate::query::plan::{Condition, Narrowing, Op, Step, StepKind};

impl Reader<'_> {
    /// The number of rows that these steps make of one row, if they are one scan whose tables' sizes
    /// or time indexes tell it.
    pub(super) fn count_at_once(&self, steps: &[Step], row: &Batch) -> Result<Option<u64>> {
        let Some((first, rest)) = steps.split_first() else { return Ok(None) };
        let catalog = self.snapshot.catalog();
        let (slot, narrowing, owners): (_, _, Vec<_>) = match &first.kind {
            StepKind::ScanNodes(scan) if scan.seek.is_none() && scan.label.is_none() => {
                let tables = catalog.node_tables().iter().map(|table| table.id);
                let tables = tables.filter(|id| scan.node.table.is_none_or(|table| table == *id));
                (scan.node.slot, &scan.narrowing, tables.map(Owner::Table).collect())
            }
            StepKind::ScanEdges(scan) if scan.hop.direction != ast::Direction::Either => {
                let sets = scan.sets(catalog).map(|set| Owner::Set(set.id));
                (scan.hop.edge, &scan.narrowing, sets.collect())
            }
            _ => return Ok(None),
        };
        let (mut conditions, mut tests_ends) = (Vec::new(), false);
        // The scan's own `Ends` keeps every row. A later one belongs to another pattern.
        let mut awaits_ends = matches!(first.kind, StepKind::ScanEdges(_));
        for step in rest {
            match &step.kind {
                StepKind::Ends(_) if awaits_ends => awaits_ends = false,
                StepKind::Project(items) if items.is_empty() => {}
                StepKind::Filter(predicates) => {
                    for predicate in predicates {
                        match Condition::of(predicate, slot) {
                            Some(condition) if condition.value.inputs().is_empty() => {
                                conditions.push(condition);
                            }
                            _ if predicate.op == Op::EndsVisible
                                && predicate.args[0].as_slot() == Some(slot) =>
                            {
                                tests_ends = true;
                            }
                            _ => return Ok(None),
                        }
                    }
                }
                _ => return Ok(None),
            }
        }
        let mut total = 0;
        for owner in owners {
            if let (Owner::Set(set), true) = (owner, tests_ends) {
                let set = self.snapshot.edges(set)?.set();
                let is_timed =
                    |id| catalog.node_table_by_id(id).is_none_or(|t| t.validity.is_some());
                if is_timed(set.from) || is_timed(set.to) {
                    return Ok(None);
                }
            }
            match self.count_records(self.records(owner)?, narrowing, &conditions, row)? {
                Some(count) => total += count,
                None => return Ok(None),
            }
        }
        Ok(Some(total))
    }

    fn count_records(
        &self,
        records: &Records,
        narrowing: &Narrowing,
        conditions: &[Condition],
        row: &Batch,
    ) -> Result<Option<u64>> {
        let value = |expr| Ok(self.evaluate(expr, row)?.get(0));
        Ok(match (&narrowing.window[..], conditions) {
            _ if records.count() == 0 && narrowing.window.is_empty() => Some(0),
            ([], []) => Some(records.count().into()),
            ([first, ..], []) => {
                let bounds: Vec<_> = narrowing.window.iter().map(value).collect::<Result<_>>()?;
                let window = Period::new(&bounds).and_then(|period| period.over(records));
                match window.map_err(|error| error.at(first.span))? {
                    Some(window) => Some(records.count_visible(window)?),
                    None => Some(records.count().into()),
                }
            }
            ([], _) => match EventRange::of(records, conditions, value)? {
                Some(range) if range.is_exact => range.count(records)?,
                _ => None,
            },
            _ => None,
        })
    }
}
