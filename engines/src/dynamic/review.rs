//! Running the static search on the communities that have changed enough to need it.

use foldhash::HashMap;
use rand::RngExt;

use super::batch::Batch;
use super::install::{count_attributes, store_sums};
use super::region::Region;
use super::{Method, NONE, Slot};
use crate::modularity::{self, Hierarchy, Modularity, Objective, Options};
use crate::{Result, identity, partition, random};

/// What a review would make of a region.
struct Proposal {
    hierarchy: Hierarchy,
    /// The community of each member, anchor and banner.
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
            sums.resize_with(region.labels.len(), Default::default);
            self.search(&region, &objective, &sums, afresh)?
        } else {
            let objective = Modularity::new(total_weight, resolution);
            self.search(&region, &objective, &region.degrees, afresh)?
        };

        for &slot in &region.slots {
            self.state.communities.edit(slot)?.note_review(proposal.is_some(), total_weight);
        }
        let Some(proposal) = proposal else { return Ok(()) };
        self.adopt(&region, proposal)?;
        self.settle()
    }

    /// Better communities for a region, if any are worth the ids that they change.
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
        if afresh {
            // Single nodes would cling to anchors and banners before they had found one another.
            let fresh = run(&region.inner_graph(), None)?;
            if self.thrift.crosses && self.settings.method == Method::Leiden {
                // Built from what both agree on, these keep more ids than the fresh one does.
                let crossed = crossed(&fresh.labels, &region.labels);
                let regrouped = run(&region.inner_graph(), Some(&crossed))?;
                proposals.push(run(&graph, Some(&crossed))?);
                proposals.extend([run(&graph, Some(&regrouped.labels))?, regrouped]);
            }
            proposals.extend([run(&graph, Some(&fresh.labels))?, fresh]);
        }
        self.choose_among(region, proposals, |labels| {
            let mut without_banners = labels[..region.prices.len()].to_vec();
            without_banners.resize(sums.len(), u32::MAX);
            modularity::value(objective, &graph, sums, &without_banners)
        })
    }

    /// Of the proposals that are nearly the best, the one whose value most exceeds its price.
    /// To the search a merge is free, so the ids that change are counted here.
    fn choose_among(
        &mut self,
        region: &Region,
        proposals: Vec<Proposal>,
        value: impl Fn(&[u32]) -> f64,
    ) -> Result<Option<Proposal>> {
        let mut offers = Vec::new();
        for proposal in proposals {
            let slots = self.match_slots(region, &proposal.labels)?.ids;
            let moves = |&at: &usize| slots[&proposal.labels[at]] != u64::from(region.labels[at]);
            let movers: Vec<usize> = (0..region.prices.len()).filter(moves).collect();
            if !movers.is_empty() {
                let price: f64 = movers.iter().map(|&at| region.prices[at]).sum();
                offers.push((value(&proposal.labels), price, Some(proposal)));
            }
        }
        if !offers.is_empty() {
            offers.push((value(&region.labels) + self.least_gain(), 0.0, None));
        }
        let weight = region.degrees[..region.nodes.len()].iter().sum::<f64>() / 2.0;
        let best = offers.iter().fold(f64::MIN, |best, offer| best.max(offer.0));
        offers.retain(|(value, ..)| *value >= best - self.thrift.tolerance * weight);
        let chosen = offers.into_iter().max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1)));
        Ok(chosen.and_then(|(.., proposal)| proposal))
    }

    /// The slot for each proposed community that moves the fewest nodes. One that needs a new
    /// slot gets a number above all slots.
    fn match_slots(&mut self, region: &Region, labels: &[u32]) -> Result<identity::Matching> {
        let mut passages = Vec::with_capacity(labels.len());
        for (at, (&slot, &label)) in
            region.labels.iter().zip(labels).enumerate().take(region.prices.len())
        {
            let is_anchor = at >= region.nodes.len();
            let size = if is_anchor { self.state.communities.get(slot)?.size } else { 1 };
            passages.push(((Some(slot.into()), Some(label)), size));
        }
        Ok(identity::carry_counted(passages, &mut (1 << Slot::BITS)))
    }

    fn adopt(&mut self, region: &Region, Proposal { hierarchy, labels }: Proposal) -> Result<()> {
        let matching = self.match_slots(region, &labels)?;
        let mut targets = vec![NONE; labels.len()];
        for &label in &labels[..region.prices.len()] {
            if targets[label as usize] == NONE {
                let kept = Slot::try_from(matching.ids[&label]);
                targets[label as usize] = kept.or_else(|_| self.state.open_community())?;
            }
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
                if !region.anchors().is_empty() {
                    // What newcomers do to a community outside is for its own review to say.
                    self.wear_community(target(at), region.degrees[at], 0.0)?;
                }
            }
        }
        Ok(())
    }
}

/// A label for each pair of labels that a node has in two partitions.
fn crossed(first: &[u32], second: &[u32]) -> Vec<u32> {
    let mut labels = HashMap::default();
    let label = |pair| {
        let next = labels.len() as u32;
        *labels.entry(pair).or_insert(next)
    };
    first.iter().zip(second).map(label).collect()
}
