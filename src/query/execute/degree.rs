//! Counts the matches of a hop, or of two hops from one node, without making a row for each.

use ballroom_grammar::ast::Direction;
use ballroom_storage::NodeId;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::adjacency::Adjacency;
use super::ends::gather_ends;
use super::found::Found;
use super::graph::all_have;
use super::{Batch, Column, Flow, Owner, Push, Reader, settle};
use crate::error::Result;
use crate::profile::Operator;
use crate::query::plan::{Degree, Expand, Expr, Hop, Op, Slot, Slots};

/// From this many edges on, a node's count is worth remembering.
const HUB_DEGREE: u32 = 256;

pub type HubCounts = Mutex<HashMap<NodeId, i64>>;

impl Reader<'_> {
    pub(super) fn degree(&self, step: &Degree, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let Degree { expand, taken, tests, other } = step;
        let from = batch.column(expand.from).nodes(batch.len)?;
        let adjacency = self.adjacency(&expand.hop, expand.to.table)?;
        let is_tested = !tests.iter().all(|test| self.always_passes(test, expand, &adjacency));
        let mut counts = match is_tested {
            true => self.passing_matches(step, &adjacency, batch.column(expand.from), &from)?,
            false => adjacency.degrees(&from, true)?.into_iter().map(i64::from).collect(),
        };
        if let Some(other) = other {
            let factors = self.adjacency(&other.hop, other.to.table)?.degrees(&from, true)?;
            for (count, factor) in counts.iter_mut().zip(factors) {
                *count = count.saturating_mul(factor.into());
            }
            if taken.contains(&other.hop.edge) {
                let shared = self.shared_matches(expand, other, &from)?;
                counts.iter_mut().zip(shared).for_each(|(count, it)| *count -= i64::from(it));
            }
        }
        for taken in taken.iter().filter(|_| other.is_none()) {
            let tested = is_tested.then_some(step);
            self.subtract_taken(&mut counts, tested, &adjacency, &from, batch.column(*taken))?;
        }
        let rows: Vec<_> = (0..batch.len as u32).filter(|row| counts[*row as usize] > 0).collect();
        if rows.is_empty() {
            return Ok(());
        }
        counts.retain(|count| *count > 0);
        push(batch.take_keeping(&rows, keep).with(expand.hop.edge, Column::integers(counts)))
    }

    /// Whether a test asks only for labels that every node has which the hop can reach.
    fn always_passes(&self, test: &Expr, expand: &Expand, adjacency: &Adjacency) -> bool {
        let Op::HasLabels(labels) = &test.op else { return false };
        let has_all = |table| {
            let nodes = self.snapshot.nodes(table);
            nodes.is_ok_and(|nodes| labels.iter().all(|label| all_have(nodes, label)))
        };
        test.args[0].as_slot() == Some(expand.to.slot)
            && adjacency.routes.iter().all(|route| has_all(route.to))
    }

    /// At each node, the edges that match both of two hops from it; nothing if none can.
    fn shared_matches(&self, one: &Expand, other: &Expand, from: &[NodeId]) -> Result<Vec<u32>> {
        let common = one.hop.types.iter().filter(|name| other.hop.accepts(name)).cloned();
        let types =
            if one.hop.types.is_empty() { other.hop.types.clone() } else { common.collect() };
        if types.is_empty() && !one.hop.types.is_empty()
            || one.to.table.zip(other.to.table).is_some_and(|(one, other)| one != other)
        {
            return Ok(Vec::new());
        }
        let table = one.to.table.or(other.to.table);
        let both = |direction| self.adjacency(&Hop { types, direction, ..one.hop }, table);
        match (one.hop.direction, other.hop.direction) {
            (Direction::Right, Direction::Left) | (Direction::Left, Direction::Right) => {
                both(Direction::Right)?.loops(from)
            }
            (Direction::Either, direction) | (direction, _) => both(direction)?.degrees(from, true),
        }
    }

    /// Takes a match off each row whose edge in `taken` would be one, under the tests of `tested`.
    fn subtract_taken(
        &self,
        counts: &mut [i64],
        tested: Option<&Degree>,
        adjacency: &Adjacency,
        from: &[NodeId],
        taken: &Column,
    ) -> Result<()> {
        for (owner, (positions, edges)) in taken.owners(counts.len()) {
            let Owner::Set(set) = owner else { continue };
            let (mut sources, mut targets) = (Vec::new(), Vec::new());
            gather_ends(self.snapshot.edges(set)?, &edges, &mut sources, &mut targets)?;
            for route in adjacency.routes.iter().filter(|route| route.edges.set().id == set) {
                let (near, far) = route.orient(&sources, &targets);
                let is_match = |&at: &usize| {
                    from[positions[at] as usize] == NodeId { table: route.from, row: near[at] }
                        && !(route.skips_loops && near[at] == far[at])
                };
                let found: Vec<_> = (0..edges.len()).filter(is_match).collect();
                let Some(step) = tested.filter(|_| !found.is_empty()) else {
                    found.iter().for_each(|at| counts[positions[*at] as usize] -= 1);
                    continue;
                };
                let column = |owner, rows: &[u32]| {
                    Column::elements(owner, found.iter().map(|at| rows[*at]).collect())
                };
                let origins = found.iter().map(|at| i64::from(positions[*at])).collect();
                let batch = Batch::new(found.len())
                    .with(step.expand.from, column(Owner::Table(route.from), near))
                    .with(step.expand.hop.edge, column(owner, &edges))
                    .with(step.expand.to.slot, column(Owner::Table(route.to), far))
                    .with(Slot::ORIGIN, Column::integers(origins));
                self.add_passing(counts, -1, step, batch)?;
            }
        }
        Ok(())
    }

    /// Adds `factor` to the count at the origin of each row that passes the tests.
    fn add_passing(
        &self,
        counts: &mut [i64],
        factor: i64,
        step: &Degree,
        batch: Batch,
    ) -> Result<()> {
        if let Some(passed) = self.filter(&step.tests, batch, &Slots::from([Slot::ORIGIN]))? {
            let origins = passed.column(Slot::ORIGIN).positions(passed.len);
            origins.into_iter().for_each(|origin| counts[origin as usize] += factor);
        }
        Ok(())
    }

    /// The matches that pass the tests in each row. Those of a hub are counted once in a statement.
    fn passing_matches(
        &self,
        step: &Degree,
        adjacency: &Adjacency,
        from: &Column,
        nodes: &[NodeId],
    ) -> Result<Vec<i64>> {
        let degrees = adjacency.degrees(nodes, false)?;
        let mut keep = Slots::from([Slot::ORIGIN]);
        step.tests.iter().for_each(|test| test.add_inputs(&mut keep));
        let count = |rows: &[u32], counts: &mut [i64]| {
            let origins = Column::integers(rows.iter().map(|row| i64::from(*row)).collect());
            let batch = Batch::new(rows.len())
                .with(step.expand.from, from.take(rows))
                .with(Slot::ORIGIN, origins);
            let mut add = |batch| -> Flow {
                self.context.check_cancelled()?;
                Ok(self.add_passing(counts, 1, step, batch)?)
            };
            settle(Found::new(&batch, &keep, &mut add).follow(&step.expand, adjacency))
        };
        let mut counts = vec![0; degrees.len()];
        let rows = (0..degrees.len() as u32).filter(|row| degrees[*row as usize] > 0);
        let (hubs, others): (Vec<_>, Vec<_>) =
            rows.partition(|row| degrees[*row as usize] >= HUB_DEGREE);
        if !others.is_empty() {
            count(&others, &mut counts)?;
        }
        for row in hubs {
            let (known, node) =
                (self.hub_counts.get_or_default(&Operator::of(step)), nodes[row as usize]);
            let earlier = known.lock().get(&node).copied();
            match earlier {
                Some(earlier) => counts[row as usize] = earlier,
                None => {
                    count(&[row], &mut counts)?;
                    known.lock().insert(node, counts[row as usize]);
                }
            }
        }
        Ok(counts)
    }
}
