//! Which communities are reviewed, and when.

use std::collections::BTreeMap;

use super::batch::Batch;
use super::region::Region;
use super::state::{Community, Header};
use super::{Changes, Slot};
use crate::Result;

/// The share of its degree that may change before a community is reviewed, at first. Each review
/// that finds nothing doubles it and each other halves it, within these powers of two.
const USUAL_WEAR: f64 = 0.04;
const PATIENCE: (i16, i16) = (-2, 2);
/// A community of so many nodes is costly to review. If it is also too light to hide much, a
/// review that finds nothing quadruples its wait.
const COSTLY_SIZE: u64 = 256;
/// No community waits for more than this share of the total weight, which bounds what it hides.
const MOST_WEAR: f64 = 0.01;
/// The edges that an update's reviews may read before they stop taking in communities.
const LEAST_BUDGET: usize = 1 << 12;
const BUDGET_PER_CHANGE: usize = 64;
/// The same for a step of the sweep. A graph that is no larger is searched afresh in each step.
const SWEEP_BUDGET: usize = 1 << 17;
/// The share of the graph that changes while the sweep goes round once.
const SHARE_PER_LAP: f64 = 0.2;
/// The same for a graph that it takes in one step, whose best partition shifts more suddenly.
const SHARE_PER_SINGLE_STEP: f64 = 0.05;

impl Community {
    /// 1 or more once it is due for review.
    pub fn urgency(&self, total_weight: f64) -> f64 {
        let share = USUAL_WEAR * 2_f64.powi(self.patience.into());
        let allowed = (share * self.degree).min(MOST_WEAR * total_weight);
        self.wear / allowed.max(f64::MIN_POSITIVE)
    }

    pub fn note_review(&mut self, has_gained: bool, total_weight: f64) {
        let can_wait = self.size >= COSTLY_SIZE && self.degree < MOST_WEAR * total_weight;
        let step = if has_gained { -1 } else { 1 + i16::from(can_wait) };
        (self.patience, self.wear) = ((self.patience + step).clamp(PATIENCE.0, PATIENCE.1), 0.0);
    }
}

impl Batch<'_> {
    /// Reviews the most worn communities, as far as the size of the batch pays for it. The others
    /// come up again with their next change.
    pub fn review_worn(&mut self, changes: &Changes) -> Result<()> {
        let mut due = Vec::new();
        while let Some(slot) = self.due_communities.pop() {
            let community = self.state.communities.get(slot)?;
            let urgency = community.urgency(self.state.header.total_weight);
            if community.size > 0 && community.degree > 0.0 && urgency >= 1.0 {
                due.push((urgency, slot));
            }
        }
        due.sort_by(|a, b| b.0.total_cmp(&a.0));
        let count = changes.edges.len() + changes.altered.len();
        let mut region = Region::default();
        for (_, slot) in due {
            if region.cost() < LEAST_BUDGET + BUDGET_PER_CHANGE * count {
                self.include(&mut region, slot)?;
            }
        }
        self.review(region, false)
    }

    /// Goes round all communities at the pace of the changes, and reviews each together with its
    /// closest neighbours. That finds what no single review can, such as a new community made of
    /// pieces of several, and it reaches those that only the total weight has changed.
    pub fn sweep(&mut self, share: f64) -> Result<()> {
        self.state.header.sweep_credit += share;
        while self.state.header.sweep_credit >= self.state.header.sweep_step {
            let (region, is_whole) = self.next_stretch()?;
            let header = &mut self.state.header;
            header.sweep_credit -= header.sweep_step;
            let covered = region.nodes.len() as f64 / header.nodes.max(1) as f64;
            header.sweep_step =
                if is_whole { SHARE_PER_SINGLE_STEP } else { covered * SHARE_PER_LAP };
            self.review(region, is_whole)?;
        }
        Ok(())
    }

    /// The communities for the sweep's next step, and whether those are all.
    fn next_stretch(&mut self) -> Result<(Region, bool)> {
        let header = &mut self.state.header;
        if header.swept >= header.last_slot {
            // A new community has had no lap, which counts as lap 0.
            (header.swept, header.lap) = (0, header.lap % u32::from(u16::MAX) + 1);
        }
        let mut region = Region::default();
        while region.cost() < SWEEP_BUDGET && self.state.header.swept < self.state.header.last_slot
        {
            self.state.header.swept += 1;
            let read = region.far_ends().len();
            if self.take_on(&mut region, self.state.header.swept)? {
                for slot in self.closest(&region, read)? {
                    if region.cost() < SWEEP_BUDGET {
                        self.take_on(&mut region, slot)?;
                    }
                }
            }
        }
        let is_whole = region.nodes.len() as u64 == self.state.header.nodes;
        Ok((region, is_whole))
    }

    /// Includes a community unless the sweep has had it in this lap, and says whether it did.
    fn take_on(&mut self, region: &mut Region, slot: Slot) -> Result<bool> {
        let (lap, community) = (self.state.header.lap as u16, self.state.communities.get(slot)?);
        let is_due = community.size > 0 && community.lap != lap;
        if is_due {
            self.state.communities.edit(slot)?.lap = lap;
            self.include(region, slot)?;
        }
        Ok(is_due)
    }

    /// The communities that a region's edges from `first` on lead to, by falling share of their
    /// degree that those make up.
    fn closest(&mut self, region: &Region, first: usize) -> Result<Vec<Slot>> {
        let mut links = BTreeMap::<Slot, f64>::new();
        for &(node, weight) in &region.far_ends()[first..] {
            *links.entry(self.slot_of(node)?).or_default() += f64::from(weight);
        }
        let mut shares = Vec::new();
        for (slot, link) in links {
            shares.push((link / self.state.communities.get(slot)?.degree, slot));
        }
        shares.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(shares.into_iter().map(|(_, slot)| slot).collect())
    }

    /// Starts again from the graph itself, which also renews all running sums.
    pub fn review_all(&mut self) -> Result<()> {
        let mut region = Region::default();
        for slot in 1..=self.state.header.last_slot {
            if self.state.communities.get(slot)?.size > 0 {
                self.include(&mut region, slot)?;
            }
        }
        self.state.header.restart_sweep(region.cost());
        self.review(region, true)
    }
}

impl Header {
    /// Puts the sweep at the start of a lap over a graph of so many nodes and edge ends.
    pub fn restart_sweep(&mut self, size: usize) {
        (self.swept, self.sweep_credit) = (Slot::MAX, 0.0);
        let steps = size as f64 / SWEEP_BUDGET as f64;
        self.sweep_step = if steps <= 1.0 { SHARE_PER_SINGLE_STEP } else { SHARE_PER_LAP / steps };
    }
}
