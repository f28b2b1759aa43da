//! Counts the matches of a hop, or of two hops from one node, without making a row for each.

use ballroom_storage::Direction;

use super::expand::runs;
use super::route::{Lane, Lanes, Route};
use super::{Batch, Column, Flow, Owner, Push, Reader};
use crate::error::Result;
use crate::query::plan::{Degree, Slots};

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
        let mut counts = matches(&lanes)?;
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
            let mut start = 0;
            for (set, rows) in runs(batch.column(*taken), batch.len)? {
                let parents = start..start + rows.len();
                start = parents.end;
                let Some(set) = set else { continue };
                let (mut sources, mut targets) = (Vec::new(), Vec::new());
                self.snapshot.edges(set)?.gather_ends(&rows, &mut sources, &mut targets)?;
                for lane in lanes.lanes.iter().filter(|lane| lane.route.set() == Owner::Set(set)) {
                    let (near, far) = match lane.route.direction {
                        Direction::Out => (&sources, &targets),
                        Direction::In => (&targets, &sources),
                    };
                    for (row, (near, far)) in parents.clone().zip(near.iter().zip(far)) {
                        let is_skipped = lane.route.skips_loops && near == far;
                        counts[row] -= i64::from(*near == lane.from[row] && !is_skipped);
                    }
                }
            }
        }
        let rows: Vec<_> = (0..batch.len as u32).filter(|row| counts[*row as usize] > 0).collect();
        if rows.is_empty() {
            return Ok(());
        }
        counts.retain(|count| *count > 0);
        push(batch.take_keeping(&rows, keep).with(step.expand.hop.edge, Column::integers(counts)))
    }
}
