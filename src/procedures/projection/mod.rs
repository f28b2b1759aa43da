//! A subgraph as the plain arrays that the engines take.

mod edges;
mod nodes;
mod properties;
mod times;

use std::ops::Range;
use std::sync::Arc;

use ballroom_engines::{self as engines, Graph};
use ballroom_grammar::Span;
use ballroom_storage::{NodeId, Snapshot};

pub(super) use self::nodes::NodeIndex;
pub(super) use self::times::{TimeUnit, Window};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::options::Options;
use crate::query::subgraph;
use crate::results::Definition;

/// What a call works on.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub snapshot: &'a Snapshot,
    /// `None` for the whole graph.
    pub subgraph: Option<(Arc<str>, Span)>,
    /// The call's options, for errors to point at.
    pub options: &'a Options,
    pub context: &'a Context<'a>,
}

/// What a projection holds besides nodes and edges.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted<'a> {
    /// The edge property that the option `weight` names.
    pub weight: Option<&'a str>,
    pub times: bool,
}

pub(super) struct Projection {
    pub graph: Graph,
    pub nodes: NodeIndex,
    /// The unit of the graph's times, if it has any.
    pub time_unit: Option<TimeUnit>,
}

impl Scope<'_> {
    /// This scope, on the subgraph of a stored result if the call names none.
    pub fn or_subgraph_of(&self, result: &Definition) -> Self {
        let span = self.options.span();
        let own = || result.subgraph.clone().map(|name| (name, span));
        Self { subgraph: self.subgraph.clone().or_else(own), ..*self }
    }

    pub fn project(&self, wanted: Wanted) -> Result<Projection> {
        let members = match &self.subgraph {
            Some((name, span)) => {
                subgraph::members(self.snapshot, Some(name), self.context).at(*span)?
            }
            None => subgraph::members(self.snapshot, None, self.context)?,
        };
        let nodes = NodeIndex::new(self.snapshot, &members.nodes)?;
        let mut clock = times::Clock::new(wanted.times);
        let node_times = clock.of_nodes(self.snapshot, &nodes)?;
        let mut relations = Vec::new();
        for (&set, rows) in &members.edges {
            self.context.check_cancelled()?;
            let set = self.snapshot.edges(set)?;
            relations.extend(edges::project(self, set, rows, &nodes, wanted.weight, &mut clock)?);
        }
        let graph = Graph {
            type_names: nodes.types().iter().map(|node_type| node_type.name.to_string()).collect(),
            type_offsets: nodes.offsets().to_vec(),
            node_times,
            edges: relations,
        };
        Ok(Projection { graph, nodes, time_unit: clock.unit() })
    }

    /// The nodes of the type that the option `label` names, or all if it names none.
    pub fn labelled(&self, projection: &Projection, label: Option<&str>) -> Result<Range<u32>> {
        let Some(label) = label else { return Ok(0..projection.nodes.len() as u32) };
        let types = &projection.graph.type_names;
        let unknown = || self.options.blame("label", Error::unknown("node type", label, types));
        let node_type = types.iter().position(|name| name == label).ok_or_else(unknown)?;
        Ok(projection.graph.nodes_of(node_type))
    }

    /// The index of each node that `option` lists.
    pub fn indices(
        &self,
        projection: &Projection,
        option: &str,
        nodes: &[NodeId],
    ) -> Result<Vec<u32>> {
        let index = |&node: &NodeId| {
            projection.nodes.index(node).ok_or_else(|| {
                self.options
                    .refuse(option, format!("{} is not in the subgraph", self.describe(node)))
            })
        };
        nodes.iter().map(index).collect()
    }

    /// A node as a message names it: by its table and key if it has them.
    pub fn describe(&self, node: NodeId) -> String {
        let described = self.snapshot.nodes(node.table).and_then(|nodes| {
            let label = nodes.labels(node.row).first().map_or(String::new(), |l| format!(":{l}"));
            let mut properties = nodes.properties(node.row)?;
            if let Some(key) = nodes.schema().key_column() {
                properties.retain(|name, _| *name == key.name);
            }
            let shown = properties.iter().filter(|(_, value)| properties::is_scalar(value));
            let shown: Vec<_> =
                shown.take(3).map(|(name, value)| format!("{name}: {value}")).collect();
            Ok(format!("({label} {{{}}})", shown.join(", ")))
        });
        described.unwrap_or_else(|_| "a node".into())
    }

    /// An engine's error, with any node that it blames named for the user and blamed on `option`.
    pub fn explain(&self, projection: &Projection, option: &str, error: engines::Error) -> Error {
        match error {
            engines::Error::Node { node, reason } => {
                let message = format!("{}: {reason}", self.describe(projection.nodes.id(node)));
                self.options.blame(option, Error::new(ErrorKind::Argument, message))
            }
            other => other.into(),
        }
    }

    /// [`Scope::explain`] for an engine that was given a row for each of `nodes` alone.
    pub fn explain_among(
        &self,
        projection: &Projection,
        nodes: &[u32],
        option: &str,
        mut error: engines::Error,
    ) -> Error {
        if let engines::Error::Node { node, .. } = &mut error {
            *node = nodes[*node as usize];
        }
        self.explain(projection, option, error)
    }
}
