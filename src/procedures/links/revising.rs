//! Brings a stored model that is ready for one commit to another, at a cost that follows the
//! writes between them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use ballroom_engines::features::Encoder;
use ballroom_engines::links::{Contact, Revision};
use ballroom_storage::{Change, NodeId, Snapshot};

use super::predictor::{Nodes, Predictor};
use crate::error::Result;
use crate::maintain::{self, Changes, Comparison, Difference, Needs, View};
use crate::procedures::projection::Scope;
use crate::query::subgraph::Filter;

/// A smaller subgraph is prepared again after every change, which takes little time.
const FEWEST_EDGES: usize = 50_000;
/// A larger one is once it has had a change for this many of its edges.
const EDGES_PER_CHANGE: usize = 100;
/// So it is if another process has made more writes than this, to any part of the graph.
const MOST_WRITES: usize = 1 << 16;

/// What a stored model reads from the graph.
pub(super) struct Inputs {
    pub edge_type: String,
    pub weight: Option<Arc<str>>,
    pub has_times: bool,
    pub features: Option<(Vec<Arc<str>>, Encoder)>,
    /// The property or result that holds its vectors, and their length.
    pub vectors: Option<(Arc<str>, usize)>,
}

/// A stored model, ready for one state of its subgraph.
pub(super) struct Ready {
    pub predictor: Arc<Predictor>,
    origin: Arc<Origin>,
    /// The subgraph's latest start.
    latest: Option<i64>,
    /// How many more changes it may follow.
    allowance: usize,
}

/// What stays the same through all revisions.
struct Origin {
    inputs: Inputs,
    needs: Needs,
    filter: Filter,
}

impl Ready {
    /// For a predictor that has just been made from the `edges` of the scope's subgraph.
    pub fn new(scope: &Scope, predictor: Predictor, inputs: Inputs, edges: usize) -> Result<Self> {
        let features = inputs.features.iter().flat_map(|(names, _)| names);
        let needs = Needs {
            weight: inputs.weight.clone(),
            properties: features.chain(inputs.vectors.iter().map(|it| &it.0)).cloned().collect(),
            times: inputs.has_times,
            ..Needs::default()
        };
        let subgraph = scope.subgraph.as_ref().map(|(name, _)| &**name);
        let filter = Filter::new(scope.snapshot, subgraph, scope.context)?;
        Ok(Self {
            predictor: Arc::new(predictor),
            origin: Arc::new(Origin { inputs, needs, filter }),
            latest: maintain::latest_start(scope.snapshot, subgraph, scope.context)?,
            allowance: if edges < FEWEST_EDGES { 0 } else { edges / EDGES_PER_CHANGE },
        })
    }

    /// The model for the scope's snapshot, unless it had better be prepared again.
    pub fn revised(
        &self,
        scope: &Scope,
        own: &Snapshot,
        writes: Option<&[Change]>,
    ) -> Result<Option<Self>> {
        let Origin { inputs, needs, filter } = &*self.origin;
        let snapshots = [own, scope.snapshot];
        let writes = match writes {
            Some(writes) => Some(Cow::Borrowed(writes)),
            None => {
                maintain::writes_between(snapshots, filter, needs, MOST_WRITES)?.map(Cow::Owned)
            }
        };
        let Some(writes) = writes else { return Ok(None) };
        let comparison = Comparison {
            snapshots,
            filters: [filter; 2],
            needs,
            latest: self.latest,
            known: None,
            context: scope.context,
        };
        let Difference { views: [_, view], changes, latest } =
            comparison.run(Some(writes.iter()))?;
        let Changes { entered, left, altered, edges } = &changes;
        let count = entered.len() + left.len() + altered.len() + edges.len();
        let Some(allowance) = self.allowance.checked_sub(count) else { return Ok(None) };
        let predictor = match count {
            0 => Some(self.predictor.clone()),
            _ => inputs.revise(scope, &self.predictor, &view, &changes)?.map(Arc::new),
        };
        let origin = self.origin.clone();
        Ok(predictor.map(|predictor| Self { predictor, origin, latest, allowance }))
    }
}

impl Inputs {
    fn revise(
        &self,
        scope: &Scope,
        Predictor { nodes, model }: &Predictor,
        view: &View,
        Changes { entered, left, altered, edges }: &Changes,
    ) -> Result<Option<Predictor>> {
        let ends = edges.iter().flat_map(|change| [&change.source, &change.target]);
        let mut present: BTreeSet<NodeId> = ends.chain(entered).chain(altered).copied().collect();
        left.iter().for_each(|node| _ = present.remove(node));
        let projection = scope.project_nodes(present)?;
        let (mut nodes, mut revisions) = (nodes.clone(), Vec::new());
        for node_type in projection.nodes.types() {
            let Some(peer) = nodes.first_of(node_type) else { return Ok(None) };
            for &row in &node_type.rows {
                let node = nodes.admit(NodeId { table: node_type.table, row });
                if !nodes.has_type_of(model.candidates(), node, peer) {
                    return Ok(None);
                }
                revisions.push(Revision { node, peer, is_present: true, ..Revision::default() });
            }
        }
        for (revision, node) in revisions.iter_mut().zip(projection.nodes.ids()) {
            scope.context.check_cancelled()?;
            let Some(edges) = self.contacts(view, &nodes, node)? else { return Ok(None) };
            revision.edges = edges;
        }
        if let Some((names, encoder)) = &self.features {
            let ids: Vec<_> = projection.nodes.ids().collect();
            let features = scope.encode_nodes(encoder, names, &ids)?.values;
            for (at, revision) in revisions.iter_mut().enumerate() {
                let (columns, values) = features.row(at);
                (revision.columns, revision.values) = (columns.to_vec(), values.to_vec());
            }
        }
        for node in left.iter().filter_map(|&node| nodes.index(node)) {
            revisions.push(Revision {
                node,
                peer: model.candidates().peer(node),
                ..Revision::default()
            });
        }
        if let Some((name, length)) = &self.vectors {
            let (known, vectors) = scope.vectors_if_any(&projection, "embedding", name)?;
            if !known.is_empty() && vectors.columns != *length {
                return Ok(None);
            }
            revisions.iter_mut().for_each(|revision| revision.vector = vec![0.0; *length]);
            for (row, &at) in known.iter().enumerate() {
                revisions[at as usize].vector.copy_from_slice(vectors.row(row));
            }
        }
        Ok(model.revised(&revisions).map(|model| Predictor { nodes, model }))
    }

    fn contacts(&self, view: &View, nodes: &Nodes, node: NodeId) -> Result<Option<Vec<Contact>>> {
        let (mut edges, mut contacts) = (Vec::new(), Vec::new());
        view.incident(node, &mut edges)?;
        for same_set in edges.chunk_by(|a, b| a.edge.set == b.edge.set) {
            let set = view.snapshot.edges(same_set[0].edge.set)?;
            let is_link = *set.schema().name == *self.edge_type;
            for &maintain::Incident { edge, neighbour, is_outgoing, weight } in same_set {
                let Some(other) = nodes.index(neighbour) else { return Ok(None) };
                let start = if self.has_times { set.lifetime(edge.row)?.start() } else { None };
                contacts.push(Contact { other, is_outgoing, is_link, weight, start });
            }
        }
        Ok(Some(contacts))
    }
}
