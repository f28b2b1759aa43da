//! Keeps an embedding current with its stored model, which is never trained in a commit.

use std::sync::Arc;

use ballroom_engines::Matrix;
use ballroom_storage::{NodeId, Value};
use roaring::RoaringTreemap;

use super::inputs::Inputs;
use super::neighbourhood;
use super::stored::{Origin, StoredModel};
use super::text::VECTORS_BLOB;
use super::walked::Walked;
use crate::error::Result;
use crate::maintain::{Maintainer, Needs, Update};
use crate::procedures::projection::Scope;

const STALE_BLOB: &str = "stale_nodes";

pub(in crate::procedures) struct Upkeep {
    /// The result that holds the model, if it is not the maintained one.
    origin: Option<Arc<str>>,
    inputs: Inputs,
    walked: Option<Walked>,
    seed: u64,
    loaded: Option<(StoredModel, Stale)>,
}

impl Upkeep {
    pub(super) fn new(
        origin: Option<Arc<str>>,
        inputs: Inputs,
        walked: Option<Walked>,
        seed: u64,
    ) -> Self {
        Self { origin, inputs, walked, seed, loaded: None }
    }

    /// The new and changed nodes and the ends of changed edges, with a vector for each.
    pub fn recompute(&mut self, update: &mut Update) -> Result<(Vec<NodeId>, Matrix)> {
        let (model, stale) = match &mut self.loaded {
            Some(loaded) => loaded,
            None => {
                let name = self.origin.clone().unwrap_or_else(|| update.name.into());
                let origin =
                    Origin { name, inputs: self.inputs.clone(), walked: self.walked.clone() };
                let model = StoredModel::load(update.now.snapshot, &origin)?;
                self.loaded.insert((model, Stale::load(update)?))
            }
        };
        let targets = targets(update);
        let part = neighbourhood::sample(update.now, &targets, self.seed, update.context)?;
        let (projection, all) = model.apply_to(&Scope::during(update), &part, &targets)?;
        let mut vectors = Matrix::zeros(targets.len(), all.columns);
        for (row, index) in
            targets.iter().filter_map(|&node| projection.nodes.index(node)).enumerate()
        {
            vectors.row_mut(row).copy_from_slice(all.row(index as usize));
        }

        let texts = model.sentences.as_mut().map(|it| it.take_unsaved()).unwrap_or_default();
        if !texts.is_empty() {
            update.append_blob(VECTORS_BLOB, texts);
        }
        if model.is_blank() {
            let name = update.name;
            update.context.notice(format!("`{name}` has had no nodes to learn from: CALL refresh"));
        }
        let is_stale = |node| model.is_blank() || targets.binary_search(&node).is_err();
        let sampled = projection.nodes.ids().map(|node| (node, is_stale(node)));
        let left = update.changes.left.iter().map(|&node| (node, false));
        stale.mark(sampled.chain(left).collect(), update);
        Ok((targets, vectors))
    }
}

impl Maintainer for Upkeep {
    fn needs(&self) -> Needs {
        let Inputs { features, weight, relation, .. } = self.inputs.clone();
        Needs {
            weight,
            properties: features,
            edge_properties: Vec::from_iter(relation),
            times: false,
        }
    }

    fn update(&mut self, update: &mut Update) -> Result<()> {
        let (nodes, vectors) = self.recompute(update)?;
        for (row, node) in nodes.into_iter().enumerate() {
            update.set(node, Value::Vector(vectors.row(row).into()));
        }
        Ok(())
    }
}

/// The nodes to compute again, in ascending order.
fn targets(update: &Update) -> Vec<NodeId> {
    let changes = update.changes;
    let ends = changes.edges.iter().flat_map(|edge| [edge.source, edge.target]);
    let mut nodes: Vec<_> =
        changes.entered.iter().chain(&changes.altered).copied().chain(ends).collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes.retain(|node| changes.left.binary_search(node).is_err());
    nodes
}

/// The nodes that were sampled around a change, and have not been computed again since.
///
/// They are stored as a list of the nodes that went stale or current, in turn.
struct Stale {
    nodes: RoaringTreemap,
    listed: u64,
}

impl Stale {
    fn load(update: &Update) -> Result<Self> {
        let bytes = update.blob(STALE_BLOB)?.unwrap_or_default();
        let (list, mut nodes) = (bytes.as_chunks().0, RoaringTreemap::new());
        for number in list.iter().copied().map(u64::from_le_bytes) {
            if !nodes.insert(number) {
                nodes.remove(number);
            }
        }
        Ok(Self { nodes, listed: list.len() as u64 })
    }

    /// Records whether each of some nodes is stale.
    fn mark(&mut self, marks: Vec<(NodeId, bool)>, update: &mut Update) {
        let mut turned = Vec::new();
        for (node, is_stale) in marks {
            let number = node.number() as u64;
            let has_turned =
                if is_stale { self.nodes.insert(number) } else { self.nodes.remove(number) };
            if has_turned {
                turned.extend(number.to_le_bytes());
                self.listed += 1;
            }
        }
        update.stale = self.nodes.len();
        if self.listed > 2 * self.nodes.len() + 4096 {
            self.listed = self.nodes.len();
            update.set_blob(STALE_BLOB, self.nodes.iter().flat_map(u64::to_le_bytes).collect());
        } else if !turned.is_empty() {
            update.append_blob(STALE_BLOB, turned);
        }
    }
}
