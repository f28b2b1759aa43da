//! Counts the matches of a hop, or of two hops from one node, without making a row for each.

use ballroom_storage::{Direction, NodeId};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::expand::runs;
use super::route::{Lane, Lanes, Route};
use super::steps::Found;
use super::{Batch, Column, Flow, Owner, Push, Reader, settle};
use crate::error::Result;
use crate::profile::Operator;
use crate::query::plan::{Degree, Slot, Slots};

/// From this many edges on, a node's count is worth remembering.
const HUB_DEGREE: u32 = 256;

pub type HubCounts = Mutex<HashMap<Option<NodeId>, i64>>;

/// Adds `factor` times a lane's edges at each row's node, or only its loops.
fn add(counts: &mut [i64], factor: i64, lane: &Lane, only_loops: bool) -> Result<()> {
    let (Lane { route, from, .. }, mut own) = (lane, Vec::new());
    match only_loops {
        true => route.loops(from, &mut own)?,
        false => route.edges.degrees(from, route.direction, &mut own)?,
    }
    counts.iter_mut().zip(own).for_each(|(count, own)| *count += factor * i64::from(own));
    Ok(())
}

/// The matches of a hop in each row.
fn matches(lanes: &Lanes) -> Result<Vec<i64>> {
    let mut counts: Vec<_> = lanes.degrees()?.into_iter().map(i64::from).collect();
    for lane in lanes.lanes.iter().filter(|lane| lane.route.skips_loops) {
        add(&mut counts, -1, lane, true)?;
    }
    Ok(counts)
}

/// Takes off the pairs in which one edge matches both hops.
fn subtract_shared(counts: &mut [i64], first: &Lanes, second: &Lanes) -> Result<()> {
    for lane in &first.lanes {
        for other in second.lanes.iter().filter(|other| other.route.set() == lane.route.set()) {
            let (one, other) = (lane.route, other.route);
            let skips_loops = one.skips_loops || other.skips_loops;
            if one.direction == other.direction {
                add(counts, -1, lane, false)?;
                if skips_loops {
                    add(counts, 1, lane, true)?;
                }
            } else if one.from == one.to && !skips_loops {
                add(counts, -1, lane, true)?;
            }
        }
    }
    Ok(())
}

impl Reader<'_> {
    pub(super) fn degree(&self, step: &Degree, batch: &Batch, keep: &Slots, push: Push) -> Flow {
        let from = batch.column(step.expand.from);
        let routes = Route::all(self.snapshot, &step.expand.hop, step.expand.to.table)?;
        let lanes = Lanes::new(&routes, from, batch.len)?;
        let mut counts = match step.tests.is_empty() {
            true => matches(&lanes)?,
            false => self.passing_matches(step, &routes, from, &lanes.degrees()?)?,
        };
        if let Some(other) = &step.other {
            let routes = Route::all(self.snapshot, &other.hop, other.to.table)?;
            let others = Lanes::new(&routes, from, batch.len)?;
            for (count, factor) in counts.iter_mut().zip(matches(&others)?) {
                *count = count.saturating_mul(factor);
            }
            if step.taken.contains(&other.hop.edge) {
                subtract_shared(&mut counts, &lanes, &others)?;
            }
        }
        for taken in step.taken.iter().filter(|_| step.other.is_none()) {
            self.subtract_taken(&mut counts, step, &lanes, batch.column(*taken))?;
        }
        let rows: Vec<_> = (0..batch.len as u32).filter(|row| counts[*row as usize] > 0).collect();
        if rows.is_empty() {
            return Ok(());
        }
        counts.retain(|count| *count > 0);
        push(batch.take_keeping(&rows, keep).with(step.expand.hop.edge, Column::integers(counts)))
    }

    /// Takes a match off each row whose edge in `taken` would be one.
    fn subtract_taken(
        &self,
        counts: &mut [i64],
        step: &Degree,
        lanes: &Lanes,
        taken: &Column,
    ) -> Result<()> {
        let mut start = 0;
        for (set, edges) in runs(taken, counts.len())? {
            let first = start;
            start += edges.len();
            let Some(set) = set else { continue };
            let (mut sources, mut targets) = (Vec::new(), Vec::new());
            self.snapshot.edges(set)?.gather_ends(&edges, &mut sources, &mut targets)?;
            for Lane { route, from, .. } in
                lanes.lanes.iter().filter(|it| it.route.set() == Owner::Set(set))
            {
                let (near, far) = match route.direction {
                    Direction::Out => (&sources, &targets),
                    Direction::In => (&targets, &sources),
                };
                let is_match = |&at: &usize| {
                    near[at] == from[first + at] && !(route.skips_loops && near[at] == far[at])
                };
                let found: Vec<_> = (0..edges.len()).filter(is_match).collect();
                if step.tests.is_empty() || found.is_empty() {
                    found.iter().for_each(|at| counts[first + at] -= 1);
                    continue;
                }
                let column = |owner, rows: &[u32]| {
                    Column::elements(owner, found.iter().map(|at| rows[*at]).collect())
                };
                let batch = Batch::new(found.len())
                    .with(step.expand.from, column(Owner::Table(route.from), near))
                    .with(step.expand.hop.edge, column(route.set(), &edges))
                    .with(step.expand.to.slot, column(Owner::Table(route.to), far))
                    .with(
                        Slot::ORIGIN,
                        Column::integers(found.iter().map(|at| (first + at) as i64).collect()),
                    );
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
        routes: &[Route],
        from: &Column,
        degrees: &[u32],
    ) -> Result<Vec<i64>> {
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
            settle(self.follow(&step.expand, routes, Found::new(&batch, &keep, &mut add)))
        };
        let mut counts = vec![0; degrees.len()];
        let rows = (0..degrees.len() as u32).filter(|row| degrees[*row as usize] > 0);
        let (hubs, others): (Vec<_>, Vec<_>) =
            rows.partition(|row| degrees[*row as usize] >= HUB_DEGREE);
        if !others.is_empty() {
            count(&others, &mut counts)?;
        }
        for row in hubs {
            let known =
                self.hub_counts.get_or_make(&Operator::of(step), || Ok(HubCounts::default()))?;
            let node = from.node(row as usize)?;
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
