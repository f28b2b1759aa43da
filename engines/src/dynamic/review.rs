//! Running the static search on the communities that have changed enough to need it.

use rand::RngExt;

use super::Method;
use super::batch::Batch;
use super::install::{count_attributes, store_sums};
use super::region::Region;
use super::state::Slot;
use crate::modularity::{self, Hierarchy, Modularity, Objective, Options};
use crate::{Result, identity, partition, random};

/// The share of the degree that it moves which a review must gain.
const RELUCTANCE: f64 = 0.003;

/// What a review would make of a region.
struct Proposal {
    hierarchy: Hierarchy,
    /// The community of each member and anchor.
    labels: Vec<u32>,
}

impl Batch<'_> {
    /// Searches a region for better communities. The whole graph is also searched afresh.
    pub fn review(&mut self, mut region: Region, is_whole: bool) -> Result<()> {
        if is_whole {
            self.state.header.total_weight = region.degrees.iter().sum::<f64>() / 2.0;
        }
        if region.nodes.is_empty() {
            return Ok(());
        }
        self.enclose(&mut region)?;
        let afresh = is_whole || self.settings.method == Method::Louvain;
        let (total_weight, resolution) = (self.state.header.total_weight, self.settings.resolution);
        let proposal = if self.state.has_attributes() {
            let features = self.features(&region)?;
            if is_whole {
                count_attributes(self.state, self.settings, &features);
            }
            store_sums(self.state, &features, &region.labels)?;
            let weight = self.state.header.attribute_weight;
            let objective = self.state.objective()?.clone().on(total_weight, resolution, weight);
            let (inside, outside) = region.degrees.split_at(region.nodes.len());
            let mut sums = objective.node_sums(&features, inside);
            for (&slot, &degree) in region.anchors().iter().zip(outside) {
                sums.push(self.state.sums(self.source, slot)?.1.clone().with_degree(degree));
            }
            self.search(&region, &objective, &sums, afresh)?
        } else {
            let objective = Modularity::new(total_weight, resolution);
            self.search(&region, &objective, &region.degrees, afresh)?
        };

        for &slot in &region.slots {
            self.state.communities.edit(slot)?.note_review(proposal.is_some());
        }
        let Some(proposal) = proposal else { return Ok(()) };
        self.adopt(&region, proposal)?;
        self.mend().map(drop)
    }

    /// Better communities for a region, if they gain enough for the ids that they change.
    fn search<O: Objective>(
        &mut self,
        region: &Region,
        objective: &O,
        sums: &[O::Sums],
        afresh: bool,
    ) -> Result<Option<Proposal>> {
        self.state.header.reviews += 1;
        let seed = random::stream(self.settings.seed, &[self.state.header.reviews]).random();
        let run = |graph: &_, start: Option<&[u32]>| -> Result<Proposal> {
            let options = Options { seed, start, ..self.settings.options() };
            let hierarchy = modularity::search(objective, graph, sums, &options, self.monitor)?;
            Ok(Proposal { labels: hierarchy.communities(sums.len()), hierarchy })
        };
        let graph = region.graph();
        let mut proposals = vec![run(&graph, Some(&region.labels))?];
        if afresh && region.anchors().is_empty() {
            proposals.push(run(&graph, None)?);
        } else if afresh {
            // Single nodes would cling to the anchors before they had found one another.
            proposals.push(run(&graph, Some(&run(&region.inner_graph(), None)?.labels))?);
        }

        let value = |labels: &[u32]| modularity::value(objective, &graph, sums, labels);
        let (mut best, mut chosen) = (value(&region.labels) + self.least_gain(), None);
        for proposal in proposals {
            let slots = self.match_slots(region, &proposal.labels)?;
            let target = |at: usize| slots.ids[&proposal.labels[at]];
            let movers = (0..sums.len()).filter(|&at| target(at) != u64::from(region.labels[at]));
            let moved: f64 = movers.map(|at| region.degrees[at]).sum();
            let value = value(&proposal.labels) - RELUCTANCE * moved;
            if value > best {
                (best, chosen) = (value, Some(proposal));
            }
        }
        Ok(chosen)
    }

    /// The slot for each proposed community that moves the fewest nodes. One that needs a new
    /// slot gets a number above all slots.
    fn match_slots(&mut self, region: &Region, labels: &[u32]) -> Result<identity::Matching> {
        let mut passages = Vec::with_capacity(labels.len());
        for (at, (&slot, &label)) in region.labels.iter().zip(labels).enumerate() {
            let is_anchor = at >= region.nodes.len();
            let size = if is_anchor { self.state.communities.get(slot)?.size } else { 1 };
            passages.push(((Some(slot.into()), Some(label)), size));
        }
        Ok(identity::carry_counted(passages, &mut (1 << Slot::BITS)))
    }

    fn adopt(&mut self, region: &Region, Proposal { hierarchy, labels }: Proposal) -> Result<()> {
        let matching = self.match_slots(region, &labels)?;
        let mut targets = Vec::new();
        for label in 0..matching.ids.len() as u32 {
            let kept = Slot::try_from(matching.ids[&label]);
            targets.push(kept.or_else(|_| self.state.open_community())?);
        }
        let target = |at: usize| targets[labels[at] as usize];

        // The anchors go first, while they hold only their own members.
        for (at, &slot) in (region.nodes.len()..).zip(region.anchors()) {
            if target(at) != slot {
                let members = self.state.members(slot)?;
                self.regroup(&members, target(at))?;
            }
        }
        let mut parts = hierarchy.parts(labels.len());
        parts.truncate(region.nodes.len());
        let count = partition::compact(&mut parts);
        let parts = partition::members(&parts, count);
        for places in (0..count).map(|part| parts.group(part)) {
            let nodes: Vec<_> = places.iter().map(|&at| region.nodes[at as usize]).collect();
            self.regroup(&nodes, target(places[0] as usize))?;
        }
        for (at, &node) in region.nodes.iter().enumerate() {
            if target(at) != region.labels[at] {
                self.state.loads.edit(node)?.slack = 0.0;
                if region.anchors().is_empty() {
                    continue;
                }
                // Whether the newcomers suit a community outside is for its own review to say.
                self.wear_community(target(at), region.degrees[at], 0.0)?;
            }
        }
        Ok(())
    }
}
