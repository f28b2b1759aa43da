//! Closes a cycle by intersection: finds the nodes that two known nodes both reach.
//!
//! Rows in a run share one of the two, whose neighbours are put in a small hash table. The lists of
//! the other are streamed past it, so a row is made only for a node that is in both. The list of a hub
//! is searched instead, for the neighbours of the lesser node.

use std::ops::Range;

use ballroom_storage::NodeId;

use super::adjacency::Adjacency;
use super::column::NO_NODE;
use super::found::Found;
use super::neighbours::{HASHED_PER_SEARCH, Neighbours};
use super::route::{ENTRIES_PER_SEARCH, Lists};
use super::{Batch, Flow, Push, Reader};
use crate::error::Result;
use crate::query::plan::{Expand, Meeting, Slots};

/// A list of at most this length is always read whole.
const SHORT_LIST: u32 = 256;

/// One of the two hops, at some nodes.
struct Side<'s, 'a> {
    hop: &'s Adjacency<'a>,
    wants_edges: bool,
    nodes: &'s [NodeId],
    degrees: &'s [u32],
}

impl Side<'_, '_> {
    /// The short lists, read together. The others are empty.
    fn short_lists<'r>(&'r self, room: &'r mut Lists) -> Result<(&'r Lists, Vec<Range<usize>>)> {
        let short = |(node, degree): (&_, &_)| if *degree <= SHORT_LIST { *node } else { NO_NODE };
        let nodes: Vec<_> = self.nodes.iter().zip(self.degrees).map(short).collect();
        self.hop.view(&nodes, self.wants_edges, room)
    }

    /// Reads the list of one node or, with `only`, just its edges to those rows.
    fn read(&self, at: usize, only: Option<Vec<u32>>, lists: &mut Lists) -> Result<Range<usize>> {
        match only {
            Some(mut only) => {
                only.sort_unstable();
                only.dedup();
                self.hop.search(self.nodes[at], &only, self.wants_edges, lists)?;
            }
            None => self.hop.read(&self.nodes[at..=at], self.wants_edges, lists)?,
        }
        Ok(0..lists.nodes.len())
    }
}

impl Reader<'_> {
    pub(super) fn intersect(
        &self,
        (expand, meeting): (&Expand, &Meeting),
        batch: &Batch,
        keep: &Slots,
        push: Push,
    ) -> Flow {
        let (hop, is_sifted) = self.sifted(expand, keep)?;
        let nodes = &batch.column(expand.from).nodes(batch.len)?;
        let (degrees, wants_edges) = (&hop.degrees(nodes, false)?, keep.contains(&expand.hop.edge));
        let streamed = Side { hop: &hop, wants_edges, nodes, degrees };

        let others = batch.column(meeting.from).nodes(batch.len)?;
        let (nodes, runs): (Vec<_>, Vec<_>) =
            others.chunk_by(NodeId::eq).map(|run| (run[0], run.len())).unzip();
        let closing = self.adjacency(&meeting.hop, expand.to.table)?;
        let hashed = Side {
            hop: &closing,
            wants_edges: keep.contains(&meeting.hop.edge),
            nodes: &nodes,
            degrees: &closing.degrees(&nodes, false)?,
        };

        // The search of a hub reads the stored lists.
        let have_passed = is_sifted && degrees.iter().all(|degree| *degree <= SHORT_LIST);
        self.through_sieve((expand, have_passed), (batch, keep, push), |mut found| {
            let [wants_nodes, ..] = found.name([expand.to.slot, expand.hop.edge, meeting.hop.edge]);
            let table = Neighbours::default();
            self.meet_all(&streamed, &hashed, &runs, Matches { found, wants_nodes, table })
        })?;
        if !is_sifted && !wants_edges {
            let entries = degrees.iter().map(|degree| u64::from(SHORT_LIST.min(*degree))).sum();
            self.sift_if_due(expand, &hop, entries)?;
        }
        Ok(())
    }

    /// Each node of `hashed` serves a run of so many of the nodes of `streamed`.
    fn meet_all(&self, streamed: &Side, hashed: &Side, runs: &[usize], mut out: Matches) -> Flow {
        let [mut first_room, mut second_room, mut own] = <[Lists; 3]>::default();
        let (lists, ranges) = streamed.short_lists(&mut first_room)?;
        let (other_lists, other_ranges) = hashed.short_lists(&mut second_room)?;
        let mut end = 0;
        for (run, length) in runs.iter().enumerate() {
            let (rows, degree) = (end..end + length, hashed.degrees[run]);
            end = rows.end;
            let searches: usize = streamed.degrees[rows.clone()].iter().map(|n| *n as usize).sum();
            if degree == 0 || searches == 0 {
                continue;
            }
            let is_hub = degree > SHORT_LIST && searches * HASHED_PER_SEARCH < degree as usize;
            if degree <= SHORT_LIST {
                let list = other_ranges[run].clone();
                out.table.load(hashed.hop, other_lists, list, hashed.wants_edges);
            } else if !is_hub {
                self.context.check_cancelled()?;
                let list = hashed.read(run, None, &mut own)?;
                out.table.load(hashed.hop, &own, list, hashed.wants_edges);
            }
            for row in rows {
                if is_hub {
                    streamed.read(row, None, &mut own)?;
                    let list = hashed.read(run, Some(own.nodes.clone()), &mut own)?;
                    out.table.load(hashed.hop, &own, list, hashed.wants_edges);
                }
                if streamed.degrees[row] <= SHORT_LIST {
                    out.meet(row, streamed, lists, ranges[row].clone())?;
                    continue;
                }
                self.context.check_cancelled()?;
                let are_few = out.table.len() * ENTRIES_PER_SEARCH < streamed.degrees[row] as usize;
                let only = are_few.then(|| out.table.rows().collect());
                let list = streamed.read(row, only, &mut own)?;
                out.meet(row, streamed, &own, list)?;
            }
        }
        out.found.flush()
    }
}

/// The matches so far, and the neighbours that the present run shares.
struct Matches<'f> {
    found: Found<'f>,
    wants_nodes: bool,
    table: Neighbours,
}

impl Matches<'_> {
    /// Adds a match for each edge in the table to the far end of each entry of a list.
    #[inline]
    fn meet(&mut self, row: usize, side: &Side, lists: &Lists, list: Range<usize>) -> Flow {
        for start in list.clone().step_by(64) {
            let mut suspects = self.table.suspects(&lists.nodes[start..list.end.min(start + 64)]);
            while suspects != 0 {
                self.add(row, side, lists, start + suspects.trailing_zeros() as usize)?;
                suspects &= suspects - 1;
            }
        }
        Ok(())
    }

    #[inline]
    fn add(&mut self, row: usize, side: &Side, lists: &Lists, at: usize) -> Flow {
        let (Self { found, wants_nodes, table }, node) = (self, side.hop.node(lists, at));
        for closing in table.edges_to(node) {
            if *wants_nodes {
                found.columns[0].push_node(node);
            }
            if side.wants_edges {
                found.columns[1].push_edge(side.hop.edge(lists, at));
            }
            if let Some(closing) = closing {
                found.columns[2].push_edge(closing);
            }
            found.add_one(row)?;
        }
        Ok(())
    }
}
