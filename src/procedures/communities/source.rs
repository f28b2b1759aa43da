//! The stored subgraph as the incremental engine reads it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ballroom_engines::dynamic::{self, Attributes, Maintained, Node};
use ballroom_engines::features::Encoder;
use ballroom_engines::{self as engines};
use ballroom_storage::NodeId;
use foldhash::HashMap;

use super::lists::Lists;
use crate::error::{Error, Result};
use crate::maintain::View;
use crate::maintain::journal::{Batch, Past, node_id, number};
use crate::procedures::projection::Scope;

/// The attributes of nodes, encoded as the result was fitted.
#[derive(Default)]
pub(super) struct Encoded {
    pub encoder: Encoder,
    pub names: Vec<Arc<str>>,
    /// Those that have been read and have not changed since.
    pub known: RefCell<HashMap<NodeId, Option<Attributes>>>,
}

impl Encoded {
    pub fn read(
        &self,
        scope: &Scope,
        nodes: &[NodeId],
    ) -> Result<Vec<(NodeId, Option<Attributes>)>> {
        if self.names.is_empty() || nodes.is_empty() {
            return Ok(Vec::new());
        }
        let features = scope.encode_nodes(&self.encoder, &self.names, nodes)?;
        let row = |(at, &node): (usize, &NodeId)| {
            let (columns, values) = features.values.row(at);
            let entries = columns.iter().copied().zip(values.iter().copied());
            (node, features.present[at].then(|| entries.collect()))
        };
        Ok(nodes.iter().enumerate().map(row).collect())
    }
}

/// The subgraph after each of some batches, of which `view` shows the last.
pub(super) struct Source<'a> {
    view: &'a View<'a>,
    scope: Scope<'a>,
    encoded: &'a Encoded,
    /// Right for `view`.
    lists: &'a RefCell<Lists>,
    batches: &'a [Batch],
    past: Past<'a>,
    /// The batch in hand.
    position: usize,
    scratch: RefCell<Vec<u32>>,
    /// Why a read failed, which the engine's errors cannot carry.
    failure: Cell<Option<Error>>,
}

/// Why the engine could not follow a batch.
pub(super) enum Failure {
    /// The subgraph cannot be read, or the statement was cancelled.
    Reading(Error),
    /// Perhaps its working state is damaged.
    Engine(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Reading(error) | Failure::Engine(error)) = failure;
        error
    }
}

impl<'a> Source<'a> {
    pub fn new(
        view: &'a View<'a>,
        scope: Scope<'a>,
        (encoded, lists): (&'a Encoded, &'a RefCell<Lists>),
        batches: &'a [Batch],
    ) -> Self {
        let (past, (scratch, failure)) = (Past::new(batches), Default::default());
        let scope = Scope { snapshot: view.snapshot, ..scope };
        Self { view, scope, encoded, lists, batches, past, position: 0, scratch, failure }
    }

    /// Has the engine follow the batch at `position`.
    pub fn follow(
        &mut self,
        engine: &mut Maintained,
        position: usize,
    ) -> Result<dynamic::Update, Failure> {
        self.position = position;
        let outcome = engine.update(&self.batches[position].for_engine(), self, self.scope.context);
        outcome.map_err(|error| match (self.failure.take(), error) {
            (Some(cause), _) => Failure::Reading(cause),
            (None, error @ engines::Error::Cancelled) => Failure::Reading(error.into()),
            (None, error) => Failure::Engine(error.into()),
        })
    }

    fn failed(&self, error: Error) -> engines::Error {
        self.failure.set(Some(error));
        engines::Error::Cancelled
    }

    fn last_neighbours(&self, node: NodeId, edges: &mut Vec<(Node, f32)>) -> Result<()> {
        let read = |edges: &mut Vec<_>| {
            let add = |neighbour, weight| edges.push((number(neighbour), weight));
            self.view.each_neighbour(node, &mut self.scratch.borrow_mut(), add)
        };
        if !self.view.is_filtered() {
            return read(edges);
        }
        self.lists.borrow_mut().get(node, read).map(|list| edges.extend_from_slice(list))
    }

    fn attributes_before(
        &self,
        node: NodeId,
        position: usize,
    ) -> engines::Result<Option<Attributes>> {
        let mut known = self.encoded.known.borrow_mut();
        if let Some(attributes) = self.past.attributes(node, position).or_else(|| known.get(&node))
        {
            return Ok(attributes.clone());
        }
        let read = self.encoded.read(&self.scope, &[node]).map_err(|error| self.failed(error))?;
        let attributes = read.into_iter().next().and_then(|(_, attributes)| attributes);
        Ok(known.entry(node).or_insert(attributes).clone())
    }
}

impl dynamic::Source for Source<'_> {
    fn neighbours(&self, node: Node, edges: &mut Vec<(Node, f32)>) -> engines::Result<()> {
        let node = node_id(node);
        let read = self.past.incident(self.view, node, self.position + 1).and_then(|then| {
            let Some(then) = then else { return self.last_neighbours(node, edges) };
            let once = then.iter().filter(|edge| edge.is_outgoing || edge.neighbour != node);
            edges.extend(once.map(|edge| (number(edge.neighbour), edge.weight)));
            Ok(())
        });
        read.map_err(|error| self.failed(error))
    }

    fn attributes(&self, node: Node) -> engines::Result<Option<Attributes>> {
        self.attributes_before(node_id(node), self.position + 1)
    }

    fn former_attributes(&self, node: Node) -> engines::Result<Option<Attributes>> {
        self.attributes_before(node_id(node), self.position)
    }
}
