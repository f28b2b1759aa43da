//! Some communities as a graph of their own, for the static search to work on.
//!
//! Each community around them is one more node, an *anchor*. The edges between anchors are
//! unknown, so joining two gains at least what it seems to.
//!
//! Each community inside gets a *banner*: a node of no degree, linked to each member by the price
//! of changing that member's id. So the search itself weighs every gain against the ids it costs.

use foldhash::HashMap;

use super::batch::Batch;
use super::state::Community;
use super::{Node, Slot};
use crate::features::Features;
use crate::{Adjacency, Edges, Graph, Result, SparseMatrix};

#[derive(Default)]
pub(super) struct Region {
    /// The communities inside.
    pub slots: Vec<Slot>,
    /// Their members, community after community.
    pub nodes: Vec<Node>,
    /// The slot and the degree of each member, then of each anchor, and then of each banner.
    pub labels: Vec<Slot>,
    pub degrees: Vec<f64>,
    /// What it costs to change the id of each member and anchor.
    pub prices: Vec<f64>,
    /// The edges at each member, until all are known and can be numbered.
    rows: Vec<(Node, f32)>,
    ends: Vec<usize>,
    /// The edges from members to members, to anchors, and to banners.
    edges: Vec<Edges>,
}

impl Region {
    /// What the region has cost to read.
    pub fn cost(&self) -> usize {
        self.rows.len() + self.nodes.len()
    }

    /// The far end and the weight of each edge that has been read.
    pub fn far_ends(&self) -> &[(Node, f32)] {
        &self.rows
    }

    pub fn anchors(&self) -> &[Slot] {
        &self.labels[self.nodes.len()..self.prices.len()]
    }

    pub fn graph(&self) -> Adjacency {
        Adjacency::from_edges(self.labels.len(), &self.edges)
    }

    /// The graph in which only members have edges.
    pub fn inner_graph(&self) -> Adjacency {
        Adjacency::from_edges(self.labels.len(), &self.edges[..1])
    }
}

impl Batch<'_> {
    /// Adds a community to a region, and drops the rounding error of its degrees.
    pub fn include(&mut self, region: &mut Region, slot: Slot) -> Result<()> {
        let (mut members, mut row, mut total) = (self.state.members(slot)?, Vec::new(), 0.0);
        members.sort_unstable();
        for &node in &members {
            let loops = self.read_row(node, &mut row)?;
            let degree = self.correct_degree(node, slot, &row, loops)?;
            total += degree;
            region.degrees.push(degree);
            region.labels.push(slot);
            region.rows.extend_from_slice(&row);
            region.ends.push(region.rows.len());
        }
        self.state.communities.edit(slot)?.degree = total;
        region.slots.push(slot);
        region.nodes.append(&mut members);
        Ok(())
    }

    /// Numbers the edges of a region that is complete, and finds its anchors.
    pub fn enclose(&mut self, region: &mut Region) -> Result<()> {
        let places: HashMap<Node, u32> = region.nodes.iter().copied().zip(0..).collect();
        let mut anchors = HashMap::<Slot, u32>::default();
        let mut lists = [(); 3].map(|()| (Vec::new(), Vec::new()));
        let (rows, mut start) = (std::mem::take(&mut region.rows), 0);
        for (place, end) in (0..).zip(std::mem::take(&mut region.ends)) {
            self.heed_monitor(1 + end - start)?;
            for &(other, weight) in &rows[std::mem::replace(&mut start, end)..end] {
                let ((pairs, weights), far) = match places.get(&other) {
                    Some(&far) if far < place => continue,
                    Some(&far) => (&mut lists[0], far),
                    None => {
                        let slot = self.slot_of(other)?;
                        let far = anchors.entry(slot).or_insert_with(|| {
                            region.labels.push(slot);
                            region.labels.len() as u32 - 1
                        });
                        (&mut lists[1], *far)
                    }
                };
                pairs.push((place, far));
                weights.push(weight);
            }
        }
        drop(rows);
        region.prices = region.degrees.iter().map(|&degree| self.price(1, degree)).collect();
        for &slot in &region.labels[region.nodes.len()..] {
            let Community { size, degree, .. } = self.state.communities.get(slot)?;
            region.degrees.push(degree);
            region.prices.push(self.price(size as usize, degree));
        }

        let mut first = 0;
        for &slot in &region.slots {
            let size = self.state.communities.get(slot)?.size as usize;
            let members = first..first + size;
            first += size;
            if size == 1 {
                region.prices[members].fill(0.0);
                continue;
            }
            let banner = region.labels.len() as u32;
            region.labels.push(slot);
            region.degrees.push(0.0);
            lists[2].1.extend(region.prices[members.clone()].iter().map(|&price| price as f32));
            lists[2].0.extend(members.map(|member| (member as u32, banner)));
        }
        for (pairs, weights) in lists {
            let mut edges = Graph::from_pairs(region.labels.len() as u32, pairs).edges.remove(0);
            edges.weights = Some(weights);
            region.edges.push(edges);
        }
        Ok(())
    }

    /// The attributes of a region's members.
    pub fn features(&self, region: &Region) -> Result<Features> {
        let mut values = SparseMatrix::new(self.state.header.columns as usize);
        let mut present = Vec::new();
        for &node in &region.nodes {
            let row = self.state.attributes(self.source, node)?;
            present.push(row.is_some());
            values.push_row(row.unwrap_or_default());
        }
        Ok(Features { values, present })
    }
}
