//! A subgraph as the plain arrays that the engines take.

mod edges;
mod nodes;
mod properties;
mod times;

use std::ops::Range;
use std::sync::Arc;

use ballroom_engines::{self as engines, Graph};
use ballroom_grammar::Span;
use ballroom_storage::{Map, NodeId, Snapshot};

pub(super) use self::nodes::{FittedNodes, NodeIndex, NodeType};
pub(super) use self::times::{TimeUnit, Window};
use crate::context::Context;
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::options::Options;
use crate::query::subgraph::{self, Members};
use crate::reading;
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

    /// The result that this call computes again, if the same call stored one.
    pub fn refreshed(&self) -> Result<Option<Arc<str>>> {
        let given = self.options.given().iter();
        let options: Map = given.map(|it| (it.name.clone(), it.value.clone())).collect();
        let name = options.get("store").and_then(Arc::<str>::from_value);
        let Some(result) = name.and_then(|name| self.snapshot.catalog().result(&name)) else {
            return Ok(None);
        };
        let (stored, subgraph) = (Definition::of(result)?, self.subgraph.clone().unzip().0);
        Ok((stored.options == options && stored.subgraph == subgraph).then(|| result.name.clone()))
    }

    pub fn project(&self, wanted: Wanted) -> Result<Projection> {
        self.project_by(wanted, None)
    }

    /// [`Scope::project`], with each edge type divided by the values of the property `relation`.
    pub fn project_by(&self, wanted: Wanted, relation: Option<&str>) -> Result<Projection> {
        let members = match &self.subgraph {
            Some((name, span)) => {
                subgraph::members(self.snapshot, Some(name), self.context).at(*span)?
            }
            None => subgraph::members(self.snapshot, None, self.context)?,
        };
        if let Some(name) = wanted.weight {
            edges::check_property(self, &members, "weight", name, "each edge counts 1")?;
        }
        if let Some(name) = relation {
            edges::check_property(self, &members, "relation", name, "it stays one relation")?;
        }
        self.project_part(&members, wanted, relation)
    }

    /// Projects some nodes, and no edges.
    pub fn project_nodes(&self, nodes: impl IntoIterator<Item = NodeId>) -> Result<Projection> {
        let mut part = Members::default();
        for node in nodes {
            part.nodes.entry(node.table).or_default().insert(node.row);
        }
        self.project_part(&part, Wanted::default(), None)
    }

    /// Projects any nodes and edges, at a cost that depends on their number alone.
    pub fn project_part(
        &self,
        members: &Members,
        wanted: Wanted,
        relation: Option<&str>,
    ) -> Result<Projection> {
        let nodes = NodeIndex::new(self.snapshot, &members.nodes)?;
        let mut clock = times::Clock::new(wanted.times);
        let node_times = clock.of_nodes(self.snapshot, &nodes)?;
        let mut relations = Vec::new();
        for (&set, rows) in &members.edges {
            self.context.check_cancelled()?;
            let set = self.snapshot.edges(set)?;
            let whole = edges::project(self, set, rows, &nodes, wanted.weight, &mut clock)?;
            relations.extend(edges::divide(self, whole, set, rows, &nodes, relation)?);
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
        reading::describe(self.snapshot, node)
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
