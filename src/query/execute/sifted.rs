//! The lists of a hop with only the neighbours that pass its [`Sieve`], unpacked once for a statement.
//!
//! An intersection reads a node's list once for each edge of that node. Under `b.id < c.id` a sifted
//! list is half as long, no property is read again, and each triangle is met once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::adjacency::Adjacency;
use super::found::Found;
use super::route::Lists;
use super::unpacked::{self, Unpacked, Unpacking};
use super::{BATCH_ROWS, Batch, Column, Flow, Owner, Push, Reader, settle};
use crate::error::Result;
use crate::query::plan::{Expand, Sieve, Slots};

/// The lists are made once one in so many of their entries has been read without them. That is
/// early, because reading scattered lists costs far more than reading all in order.
const SHARE_READ_FIRST: u64 = 4;

/// Every thread that comes by while the lists are being made takes parts, and none waits.
#[derive(Default)]
pub struct Sifting {
    unpacking: Arc<Unpacking>,
    parts_taken: AtomicUsize,
    parts: Mutex<BTreeMap<usize, Lists>>,
}

impl<'a> Reader<'a> {
    /// The lists of a step's hop, and whether every entry that they give has passed its sieve.
    pub(super) fn sifted(&self, expand: &Expand, keep: &Slots) -> Result<(Adjacency<'a>, bool)> {
        let mut adjacency = self.adjacency(&expand.hop, expand.to.table)?;
        let Some(sieve) = &expand.sieve else { return Ok((adjacency, true)) };
        let sifting = self.siftings.get_or_default(&sieve.name);
        let is_sifted =
            !keep.contains(&expand.hop.edge) && sifting.unpacking.lists.made.get().is_some();
        if is_sifted {
            adjacency.unpacking = Some(sifting.unpacking.clone());
        }
        Ok((adjacency, is_sifted))
    }

    /// Hands on the matches that `find` makes, after the step's sieve unless they have passed it.
    pub(super) fn through_sieve(
        &self,
        (expand, have_passed): (&Expand, bool),
        (batch, keep, push): (&Batch, &Slots, Push),
        find: impl FnOnce(Found) -> Flow,
    ) -> Flow {
        let Some(sieve) = expand.sieve.as_ref().filter(|_| !have_passed) else {
            return find(Found::new(batch, keep, push));
        };
        let with_ends = keep.iter().copied().chain([expand.from, expand.to.slot]).collect();
        let mut test = |batch| self.filter(&sieve.tests, batch, keep)?.map_or(Ok(()), &mut *push);
        find(Found::new(batch, &with_ends, &mut test))
    }

    /// Counts entries that were read unsifted, and helps to make the lists if that is due. Only a hop
    /// between one pair of tables gets any.
    pub(super) fn sift_if_due(
        &self,
        expand: &Expand,
        adjacency: &Adjacency,
        entries: u64,
    ) -> Result<()> {
        let routes = &adjacency.routes[..];
        let (Some(sieve), Some(_)) = (&expand.sieve, adjacency.table) else { return Ok(()) };
        let Some(size) = unpacked::size(self.snapshot, routes)? else { return Ok(()) };
        let (sifting, table) = (self.siftings.get_or_default(&sieve.name), routes[0].from);
        if routes.iter().any(|route| route.from != table)
            || sifting.unpacking.lists.charge(entries).end < size / SHARE_READ_FIRST
        {
            return Ok(());
        }
        let bound = self.snapshot.nodes(table)?.bound() as usize;
        let count = bound.div_ceil(BATCH_ROWS);
        let take = || Some(sifting.parts_taken.fetch_add(1, Relaxed)).filter(|part| *part < count);
        for part in std::iter::from_fn(take) {
            self.context.check_cancelled()?;
            let rows = (part * BATCH_ROWS) as u32..bound.min((part + 1) * BATCH_ROWS) as u32;
            // A test may fail on nodes that the query never reaches. The lists are then never whole.
            let Ok(lists) = self.sift(expand, sieve, adjacency, rows) else {
                sifting.parts_taken.store(count, Relaxed);
                break;
            };
            let mut parts = sifting.parts.lock();
            parts.insert(part, lists);
            if parts.len() == count {
                let parts = std::mem::take(&mut *parts).into_values().collect();
                sifting.unpacking.lists.made.get_or_init(|| Unpacked::of_lists(table, parts));
            }
        }
        Ok(())
    }

    fn sift(
        &self,
        expand: &Expand,
        sieve: &Sieve,
        adjacency: &Adjacency,
        rows: Range<u32>,
    ) -> Result<Lists> {
        let mut lists = Lists { lengths: vec![0; rows.len()], ..Lists::default() };
        let ends = Slots::from([expand.from, expand.to.slot]);
        let mut add = |batch| -> Flow {
            let Some(batch) = self.filter(&sieve.tests, batch, &ends)? else { return Ok(()) };
            for from in batch.column(expand.from).nodes(batch.len)? {
                lists.lengths[(from.row - rows.start) as usize] += 1;
            }
            let to = batch.column(expand.to.slot).nodes(batch.len)?;
            lists.nodes.extend(to.iter().map(|node| node.row));
            Ok(())
        };
        let from = Column::elements(Owner::Table(adjacency.routes[0].from), rows.clone().collect());
        let batch = Batch::new(rows.len()).with(expand.from, from);
        settle(Found::new(&batch, &ends, &mut add).follow(expand, adjacency))?;
        Ok(lists)
    }
}
