//! Which nodes a map shows, and where.

use ballroom_engines::layout::{self, Point};
use ballroom_engines::{Adjacency, Matrix};

use crate::error::Result;
use crate::procedures::describe::Groups;
use crate::procedures::projection::{Projection, Scope};

pub(super) struct Places {
    /// In ascending order.
    pub nodes: Vec<u32>,
    /// One for each of `nodes`.
    pub points: Vec<Point>,
    /// What is left out.
    pub notes: Vec<String>,
}

impl Places {
    pub fn of_graph(
        scope: &Scope,
        graph: &Adjacency,
        groups: &Groups,
        most: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        let nodes = sample(graph.node_count(), most, seed, &mut notes);
        let shrunk = (nodes.len() < graph.node_count()).then(|| layout::shrink(graph, &nodes));
        let of_node: Vec<_> = nodes.iter().map(|&node| groups.of_node[node as usize]).collect();
        let groups = layout::Groups { of_node: &of_node, are_communities: groups.are_communities };
        let points =
            layout::of_graph(shrunk.as_ref().unwrap_or(graph), groups, seed, scope.context)?;
        Ok(Self { nodes, points, notes })
    }

    pub fn of_vectors(
        scope: &Scope,
        projection: &Projection,
        name: &str,
        most: usize,
        seed: u64,
    ) -> Result<Self> {
        let (holders, all) = scope.vectors(projection, "embedding", name)?;
        let mut notes = Vec::new();
        if holders.len() < projection.nodes.len() {
            let (lacking, nodes) = (projection.nodes.len() - holders.len(), projection.nodes.len());
            notes.push(format!(
                "the map leaves out the nodes with no `{name}`: {lacking} of {nodes}"
            ));
        }
        let rows = sample(holders.len(), most, seed, &mut notes);
        let values = rows.iter().flat_map(|&row| all.row(row as usize)).copied().collect();
        let vectors = Matrix { rows: rows.len(), columns: all.columns, values };
        let points = layout::of_vectors(vectors, seed, scope.context)?;
        Ok(Self { nodes: rows.iter().map(|&row| holders[row as usize]).collect(), points, notes })
    }
}

fn sample(count: usize, most: usize, seed: u64, notes: &mut Vec<String>) -> Vec<u32> {
    if count > most {
        notes.push(format!("the map shows a random sample of {most} of the {count} nodes; `max_nodes` sets how many"));
    }
    layout::sample(count, most, seed)
}
