//! The lists of a hop with only the neighbours that pass some tests, unpacked once for a statement.
//!
//! An intersection reads a node's list once for each edge of that node. Under `b.id < c.id` a sifted
//! list is half as long, and each triangle is met once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::route::{Lists, Route};
use super::steps::Found;
use super::{BATCH_ROWS, Batch, Column, Flow, Owner, Reader, settle};
use crate::error::Result;
use crate::profile::Operator;
use crate::query::plan::{Expand, Expr, Slots};

/// The lists are made once as many entries have been read without them as making them reads.
#[derive(Default)]
pub struct Sifting {
    entries_read: AtomicU64,
    pub lists: OnceLock<Sifted>,
}

pub struct Sifted {
    /// Where the list of each node starts, and then where the last ends.
    starts: Vec<u32>,
    nodes: Vec<u32>,
}

impl Sifted {
    #[inline]
    pub fn list(&self, node: u32) -> &[u32] {
        match self.starts.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => &self.nodes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// Replaces `lists` with those of these nodes.
    pub fn follow(&self, from: &[u32], lists: &mut Lists) {
        lists.clear();
        // Touching them all first overlaps the waits for memory.
        let ends = |list: &[u32]| list.first().unwrap_or(&0) ^ list.last().unwrap_or(&0);
        std::hint::black_box(from.iter().fold(0, |all, node| all ^ ends(self.list(*node))));
        for list in from.iter().map(|node| self.list(*node)) {
            lists.lengths.push(list.len() as u32);
            lists.nodes.extend_from_slice(list);
        }
    }
}

impl Reader<'_> {
    /// `None` unless the hop has tests, and joins one pair of tables.
    pub(super) fn sifting(&self, tests: &[Expr], routes: &[Route]) -> Result<Option<Arc<Sifting>>> {
        let is_one_pair =
            routes.windows(2).all(|two| (two[0].from, two[0].to) == (two[1].from, two[1].to));
        let first = tests.first().filter(|_| is_one_pair && !routes.is_empty());
        first
            .map(|test| self.siftings.get_or_make(&Operator::of(test), || Ok(Sifting::default())))
            .transpose()
    }

    /// Counts entries that were read unsifted. The thread that passes the mark makes the lists, while
    /// the others carry on without them.
    pub(super) fn sift_if_due(
        &self,
        sifting: &Sifting,
        entries: u64,
        (expand, tests): (&Expand, &[Expr]),
        routes: &[Route],
    ) -> Result<()> {
        let table = self.snapshot.nodes(routes[0].from)?;
        let edges = routes.iter().map(|route| u64::from(route.edges.count()));
        let mark = edges.sum::<u64>() + u64::from(table.bound());
        let before = sifting.entries_read.fetch_add(entries, Relaxed);
        if before >= mark || before + entries < mark || mark > u32::MAX.into() {
            return Ok(());
        }
        let (mut starts, mut nodes) = (Vec::new(), Vec::new());
        let keep = Slots::from([expand.from, expand.to.slot]);
        let mut add = |batch| -> Flow {
            let Some(batch) = self.filter(tests, batch, &keep)? else { return Ok(()) };
            let (from, to) = (batch.column(expand.from), batch.column(expand.to.slot));
            for row in 0..batch.len {
                if let Some((from, to)) = from.node(row)?.zip(to.node(row)?) {
                    starts.resize(from.row as usize + 1, nodes.len() as u32);
                    nodes.push(to.row);
                }
            }
            Ok(())
        };
        let outcome = (0..table.bound()).step_by(BATCH_ROWS).try_for_each(|start| {
            self.context.check_cancelled()?;
            let rows: Vec<_> = (start..table.bound()).take(BATCH_ROWS).collect();
            let batch = Batch::new(rows.len());
            let batch = batch.with(expand.from, Column::elements(Owner::Table(table.id()), rows));
            self.follow(expand, routes, Found::new(&batch, &keep, &mut add))
        });
        // A test may fail on nodes that the query never reaches.
        if settle(outcome).is_ok() {
            starts.push(nodes.len() as u32);
            sifting.lists.get_or_init(|| Sifted { starts, nodes });
        }
        Ok(())
    }
}
