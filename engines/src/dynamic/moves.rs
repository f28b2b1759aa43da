//! Moving the nodes and parts whose slack is used up.

use super::batch::Batch;
use super::state::{LEAST_NODE_SLACK, LEAST_PART_SLACK};
use super::{NONE, Node, Slot};
use crate::Result;
use crate::modularity::{AttributedSums, LEAST_GAIN, Modularity, Objective};

/// No price is above this share of the mover's degree, or light nodes could never move.
const MOST_PRICE: f64 = 0.2;
/// Splitting a community can make its pieces want to move, and a move can split another.
const MOST_ROUNDS: usize = 4;

/// A node or a part, and its edges to the rest of the graph.
pub(super) struct Mover {
    pub own: Slot,
    degree: f64,
    /// Each edge's far end, the slot of that, and its weight, in order of slot.
    pub edges: Vec<(Node, Slot, f32)>,
    attributes: Option<AttributedSums>,
}

impl Mover {
    /// The weight toward each neighbouring community.
    fn links(&self) -> impl Iterator<Item = (Slot, f64)> {
        let runs = self.edges.chunk_by(|a, b| a.1 == b.1);
        runs.map(|run| (run[0].1, run.iter().map(|edge| f64::from(edge.2)).sum()))
    }

    pub fn link(&self, slot: Slot) -> f64 {
        self.links().find(|link| link.0 == slot).map_or(0.0, |link| link.1)
    }
}

impl Batch<'_> {
    /// Moves what is due, and leaves every community connected.
    pub fn settle(&mut self) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            while self.moves_left > 0 {
                if let Some(node) = self.due_nodes.pop() {
                    self.visit_node(node)?;
                } else if let Some(part) = self.due_parts.pop() {
                    self.visit_part(part)?;
                } else {
                    break;
                }
            }
            if !self.mend()? {
                break;
            }
        }
        Ok(())
    }

    fn visit_node(&mut self, node: Node) -> Result<()> {
        if self.state.labels.get(node)? == NONE {
            return Ok(());
        }
        let mover = self.survey(&[node])?;
        let (target, lead) = self.choose(&mover, &[node])?;
        if let Some(target) = target {
            let former_part = self.state.loads.get(node)?.part;
            self.wear_part(former_part, mover.degree)?;
            let part = self.shift(node, &mover, target)?;
            self.wear_part(part, mover.degree)?;
            self.stir(&mover, target)?;
        }
        self.state.loads.edit(node)?.slack = lead.max(LEAST_NODE_SLACK * mover.degree) as f32;
        Ok(())
    }

    fn visit_part(&mut self, part: u32) -> Result<()> {
        let mut nodes = Vec::new();
        self.state.list_part(part, &mut nodes)?;
        if nodes.len() < 2 {
            return Ok(());
        }
        let mover = self.survey(&nodes)?;
        let (target, lead) = self.choose(&mover, &nodes)?;
        let Some(target) = target else {
            self.state.parts.edit(part)?.slack = lead.max(LEAST_PART_SLACK * mover.degree);
            return Ok(());
        };
        self.regroup(&nodes, target)?;
        nodes.iter().for_each(|&node| self.due_nodes.push(node));
        self.stir(&mover, target)
    }

    /// Reads the edges of one node, or of all the nodes of a part.
    pub fn survey(&mut self, nodes: &[Node]) -> Result<Mover> {
        let (own, part) = (self.slot_of(nodes[0])?, self.state.loads.get(nodes[0])?.part);
        let (mut row, mut edges, mut degree) = (Vec::with_capacity(32), Vec::new(), 0.0);
        for &node in nodes {
            let loops = self.read_row(node, &mut row)?;
            degree += self.correct_degree(node, own, &row, loops)?;
            edges.reserve(row.len());
            for &(other, weight) in &row {
                let slot = self.slot_of(other)?;
                if nodes.len() == 1 || slot != own || self.state.loads.get(other)?.part != part {
                    edges.push((other, slot, weight));
                }
            }
        }
        edges.sort_by_key(|edge| edge.1);
        let counts = self.state.has_attributes();
        let attributes = counts.then(|| self.state.sums_of(self.source, nodes)).transpose()?;
        Ok(Mover { own, degree, edges, attributes })
    }

    /// Replaces a running degree by that of the node's row, and so drops its rounding error.
    pub fn correct_degree(
        &mut self,
        node: Node,
        slot: Slot,
        row: &[(Node, f32)],
        loops: f64,
    ) -> Result<f64> {
        let degree = row.iter().fold(2.0 * loops, |sum, edge| sum + f64::from(edge.1));
        let error = degree - self.state.loads.get(node)?.degree;
        if error != 0.0 {
            self.state.loads.edit(node)?.degree = degree;
            self.state.communities.edit(slot)?.degree += error;
        }
        Ok(degree)
    }

    /// What being in a community is worth to a mover that has edges of weight `link` to it.
    pub fn worth(&mut self, mover: &Mover, slot: Slot, link: f64) -> Result<f64> {
        fn within<O: Objective>(of: &O, part: &O::Sums, whole: &O::Sums, is_own: bool) -> f64 {
            if is_own { of.staying(part, whole, 0.0) } else { of.joining(part, whole, 0.0) }
        }
        let (header, is_own) = (self.state.header, slot == mover.own);
        let modularity = Modularity::new(header.total_weight, self.settings.resolution);
        let degree = self.state.communities.get(slot)?.degree;
        let mut worth = link + within(&modularity, &mover.degree, &degree, is_own);
        if let Some(attributes) = &mover.attributes {
            let (inertia, sums) = self.state.sums(self.source, slot)?;
            let scale = header.total_weight * header.attribute_weight;
            worth += scale * within(inertia, attributes, sums, is_own);
        }
        Ok(worth)
    }

    /// What must be gained to justify changing the id of `count` nodes of this summed degree.
    pub fn price(&self, count: usize, degree: f64) -> f64 {
        let header = &self.state.header;
        let mean_degree = 2.0 * header.total_weight / header.nodes.max(1) as f64;
        (self.thrift.price * mean_degree * count as f64).min(MOST_PRICE * degree)
    }

    pub fn least_gain(&self) -> f64 {
        LEAST_GAIN * self.state.header.total_weight
    }

    /// The community to move nodes to, if any, and the lead of the best over the next.
    fn choose(&mut self, mover: &Mover, nodes: &[Node]) -> Result<(Option<Slot>, f64)> {
        let is_everybody = self.state.communities.get(mover.own)?.size == nodes.len() as u64;
        let staying = self.worth(mover, mover.own, mover.link(mover.own))?;
        let is_free = matches!(nodes, [node] if is_everybody || self.origins.contains_key(node));
        let price = if is_free { 0.0 } else { self.price(nodes.len(), mover.degree) };
        let (mut best, mut target) = (staying + price + self.least_gain(), mover.own);
        let mut second = 0.0;
        if !is_everybody && best < 0.0 {
            (second, best, target) = (best, 0.0, NONE);
        }
        for (slot, link) in mover.links() {
            if slot == mover.own || (mover.attributes.is_none() && link <= second) {
                continue;
            }
            let worth = self.worth(mover, slot, link)?;
            second = second.max(worth.min(best));
            if worth > best {
                (best, target) = (worth, slot);
            }
        }
        if target == NONE {
            target = self.state.open_community()?;
        }
        Ok(((target != mover.own).then_some(target), best - second))
    }

    /// Moves a node into the part of its closest neighbour in `target`, and returns that part.
    pub fn shift(&mut self, node: Node, mover: &Mover, target: Slot) -> Result<u32> {
        let hosts = mover.edges.iter().filter(|edge| edge.1 == target);
        let part = match hosts.max_by(|a, b| a.2.total_cmp(&b.2)) {
            Some(&(host, ..)) => self.state.loads.get(host)?.part,
            None => NONE,
        };
        self.relocate(node, target, part)
    }

    /// Tells the neighbours and both communities of a move.
    fn stir(&mut self, mover: &Mover, target: Slot) -> Result<()> {
        self.moves_left -= 1;
        for &(other, slot, weight) in mover.edges.iter().filter(|edge| edge.1 != target) {
            // One that is left behind also has that much more elsewhere.
            self.wear_node(other, if slot == mover.own { 2.0 * weight } else { weight })?;
        }
        self.wear_community(mover.own, mover.degree, 0.0)?;
        self.wear_community(target, mover.degree, 0.0)
    }
}
