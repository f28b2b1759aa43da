//! The end of an update: giving the communities their ids, and saying what changed.

use std::collections::BTreeMap;

use super::batch::Batch;
use super::{NONE, Slot, Update};
use crate::{Result, identity};

impl Batch<'_> {
    pub fn name(&mut self) -> Result<Update> {
        if self.touched.is_empty() {
            return Ok(Update::default());
        }
        let mut stayers = BTreeMap::<Slot, u64>::new();
        for &slot in &self.touched {
            stayers.insert(slot, self.state.communities.get(slot)?.size);
        }
        let mut movers = Vec::with_capacity(self.origins.len());
        for (&node, &origin) in &self.origins {
            let slot = self.state.labels.get(node)?;
            stayers.entry(slot).and_modify(|count| *count -= 1);
            movers.push((node, (self.state.id(origin)?, (slot != NONE).then_some(slot))));
        }
        let mut passages: Vec<_> = movers.iter().map(|&(_, passage)| (passage, 1)).collect();
        for (&slot, &count) in &stayers {
            passages.push(((self.state.id(slot)?, Some(slot)), count));
        }
        let matching = identity::carry_counted(passages, &mut self.state.header.next_id);

        let mut memberships = Vec::new();
        for (node, (former, slot)) in movers {
            let id = slot.map(|slot| matching.ids[&slot]);
            if id != former {
                memberships.push((node, id));
            }
        }
        for (slot, stayers) in stayers {
            let Some(&id) = matching.ids.get(&slot) else {
                self.state.close_community(slot)?;
                continue;
            };
            let former = std::mem::replace(&mut self.state.communities.edit(slot)?.id, id);
            if former != id && stayers > 0 {
                let members = self.state.members(slot)?.into_iter();
                let stayers = members.filter(|node| !self.origins.contains_key(node));
                memberships.extend(stayers.map(|node| (node, Some(id))));
            }
        }
        memberships.sort_unstable();
        Ok(Update { memberships, events: matching.events })
    }
}
