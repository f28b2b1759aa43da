//! The attribute sums of nodes and communities, as the objective takes them.

use super::attributes::{EVERYBODY, Inertia, Moments, STORED_FROM};
use super::state::State;
use super::{Attributes, Node, Slot, Source};
use crate::modularity::{Attributed, AttributedSums};
use crate::{Error, Result};

impl State {
    pub fn has_attributes(&self) -> bool {
        self.header.columns > 0
    }

    /// A node's attributes, if it has any and they count.
    pub fn attributes(&self, source: &dyn Source, node: Node) -> Result<Option<Attributes>> {
        let row = if self.has_attributes() { source.attributes(node)? } else { None };
        let fits = |&(column, value): &(u32, f32)| {
            u64::from(column) < self.header.columns && value.is_finite()
        };
        if !row.iter().flatten().all(fits) {
            let reason = "a node's features include NaN, an infinity or an unknown column";
            return Err(Error::Input(reason.into()));
        }
        Ok(row)
    }

    /// The objective for the present attributes, to be scaled for the present edges.
    pub fn objective(&mut self) -> Result<&Attributed> {
        let objective = match self.inertia.objective.take() {
            Some(objective) => objective,
            None => {
                let mut total = vec![0.0; self.header.columns as usize];
                let all = self.inertia.stored(EVERYBODY)?.ok_or_else(super::table::damaged)?;
                all.entries().for_each(|(column, value)| total[column as usize] = value);
                Attributed::from_totals(total, all.count, all.squares)
            }
        };
        Ok(self.inertia.objective.insert(objective))
    }

    fn add_up(&self, source: &dyn Source, nodes: &[Node]) -> Result<Moments> {
        let mut moments = Moments::default();
        for &node in nodes {
            if let Some(row) = self.attributes(source, node)? {
                moments.add(row, 1.0);
            }
        }
        Ok(moments)
    }

    /// The attribute sums of some nodes.
    pub fn sums_of(&mut self, source: &dyn Source, nodes: &[Node]) -> Result<AttributedSums> {
        let moments = self.add_up(source, nodes)?;
        Ok(self.objective()?.sums(moments.count, moments.squares, moments.entries()))
    }

    /// The objective, and the attribute sums of a community.
    pub fn sums(
        &mut self,
        source: &dyn Source,
        slot: Slot,
    ) -> Result<(&Attributed, &AttributedSums)> {
        self.objective()?;
        let mut unstored = None;
        if !self.inertia.centred.contains_key(&slot) && self.inertia.stored(slot)?.is_none() {
            let mut members = self.members(slot)?;
            members.sort_unstable();
            let moments = self.add_up(source, &members)?;
            if members.len() as u64 >= STORED_FROM {
                self.inertia.store(slot, moments);
            } else {
                unstored = Some(moments);
            }
        }
        let Inertia { objective, moments, centred, .. } = &mut self.inertia;
        let objective = objective.as_ref().expect("it was just made");
        let sums = centred.entry(slot).or_insert_with(|| {
            let moments = unstored.as_ref().unwrap_or_else(|| &moments[&slot]);
            objective.sums(moments.count, moments.squares, moments.entries())
        });
        Ok((objective, sums))
    }
}
