//! A link model that is ready to score.

use std::sync::Arc;

use ballroom_engines::links::blend::Blend;
use ballroom_engines::links::{self, Candidates, Revision, Scorer, Separation};
use ballroom_storage::NodeId;

use crate::procedures::projection::{NodeIndex, NodeType};

/// A model with all that it needs to score the pairs of one subgraph.
pub(super) struct Predictor {
    pub nodes: Nodes,
    pub model: Model,
}

pub(super) enum Model {
    Blend(Box<Blend>),
    Csadw(Box<Candidates>, links::Model),
}

impl Model {
    pub fn candidates(&self) -> &Candidates {
        match self {
            Self::Blend(blend) => blend.candidates(),
            Self::Csadw(candidates, _) => candidates,
        }
    }

    pub fn scorer(&self) -> &dyn Scorer {
        match self {
            Self::Blend(blend) => &**blend,
            Self::Csadw(_, model) => model,
        }
    }

    /// How well it tells links that it has not seen from non-links.
    pub fn separation(&self, links: &[(u32, u32)], seed: u64) -> Option<Separation> {
        links::separation(self.candidates(), self.scorer(), links, links, seed)
    }

    /// The model for a graph that has changed a little, if it can follow.
    pub fn revised(&self, revisions: &[Revision]) -> Option<Self> {
        Some(match self {
            Self::Blend(blend) => Self::Blend(Box::new(blend.revised(revisions)?)),
            Self::Csadw(candidates, model) => {
                let mut candidates = Box::new(candidates.revised(revisions)?);
                let model = model.revised(&mut candidates, revisions);
                Self::Csadw(candidates, model)
            }
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Blend(blend) => blend.model.to_bytes(),
            Self::Csadw(_, model) => model.to_bytes(),
        }
    }
}

impl Predictor {
    pub fn new(nodes: NodeIndex, model: Model) -> Self {
        let (later, indices) = Default::default();
        Self { nodes: Nodes { first: Arc::new(nodes), later, indices }, model }
    }

    /// A node's index, if it is in the subgraph.
    pub fn index(&self, node: NodeId) -> Option<u32> {
        self.nodes.index(node).filter(|&index| self.model.candidates().is_present(index))
    }
}

/// The nodes of a projection, and then all that have entered its subgraph since.
#[derive(Clone)]
pub(super) struct Nodes {
    first: Arc<NodeIndex>,
    later: imbl::Vector<NodeId>,
    indices: imbl::OrdMap<NodeId, u32>,
}

impl Nodes {
    pub fn id(&self, index: u32) -> NodeId {
        match (index as usize).checked_sub(self.first.len()) {
            Some(at) => self.later[at],
            None => self.first.id(index),
        }
    }

    pub fn index(&self, node: NodeId) -> Option<u32> {
        self.first.index(node).or_else(|| self.indices.get(&node).copied())
    }

    /// A node's index, which is the next if it has none.
    pub fn admit(&mut self, node: NodeId) -> u32 {
        self.index(node).unwrap_or_else(|| {
            let index = (self.first.len() + self.later.len()) as u32;
            self.later.push_back(node);
            self.indices.insert(node, index);
            index
        })
    }

    /// The projection's first node of a type, if it has any.
    pub fn first_of(&self, NodeType { name, table, .. }: &NodeType) -> Option<u32> {
        let at = self.first.types().iter().position(|it| (&it.name, it.table) == (name, *table))?;
        Some(self.first.offsets()[at])
    }

    /// Whether the candidates know a node with the type of `peer`, or not at all. In the open
    /// table a label can change it.
    pub fn has_type_of(&self, candidates: &Candidates, node: u32, peer: u32) -> bool {
        node as usize >= candidates.node_count()
            || self.first.type_of(candidates.peer(node)) == self.first.type_of(peer)
    }
}
