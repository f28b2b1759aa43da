//! Dynamic I-Louvain as the inc-LPCD_AG paper has it, which knows only of new links.

use super::batch::Batch;
use super::moves::Mover;
use super::{Changes, Node, Slot};
use crate::Result;

impl Batch<'_> {
    /// Sweeps over the new links until no node moves.
    pub fn follow_links(&mut self, changes: &Changes) -> Result<()> {
        loop {
            let moves_left = self.moves_left;
            for &(first, second, _) in changes.edges.iter().filter(|edge| edge.2 > 0.0) {
                self.follow_link(first, second)?;
            }
            if self.moves_left == moves_left || self.moves_left == 0 {
                return Ok(());
            }
        }
    }

    /// The end that gains more joins the other's community, and its former fellows may follow.
    fn follow_link(&mut self, first: Node, second: Node) -> Result<()> {
        let slots = [self.state.labels.get(first)?, self.state.labels.get(second)?];
        if slots[0] == slots[1] || slots.contains(&super::NONE) {
            return Ok(());
        }
        let (forth, back) = (self.propose(first, slots[1])?, self.propose(second, slots[0])?);
        let (node, target, (gain, mover)) =
            if forth.0 >= back.0 { (first, slots[1], forth) } else { (second, slots[0], back) };
        if !self.accept(node, target, gain, &mover)? {
            return Ok(());
        }
        let mut fellows: Vec<Node> =
            mover.edges.iter().filter(|edge| edge.1 == mover.own).map(|edge| edge.0).collect();
        fellows.dedup();
        for fellow in fellows {
            let (gain, mover) = self.propose(fellow, target)?;
            self.accept(fellow, target, gain, &mover)?;
        }
        Ok(())
    }

    /// What a node gains by moving to `target`.
    fn propose(&mut self, node: Node, target: Slot) -> Result<(f64, Mover)> {
        let mover = self.survey(&[node])?;
        let joining = self.worth(&mover, target, mover.link(target))?;
        Ok((joining - self.worth(&mover, mover.own, mover.link(mover.own))?, mover))
    }

    fn accept(&mut self, node: Node, target: Slot, gain: f64, mover: &Mover) -> Result<bool> {
        let gains = gain > self.least_gain();
        if gains {
            self.shift(node, mover, target)?;
            self.moves_left = self.moves_left.saturating_sub(1);
        }
        Ok(gains)
    }
}
