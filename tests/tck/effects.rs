//! Side effects, as the difference between what queries see before and after.

use std::collections::{BTreeMap, BTreeSet};

use ballroom::{Database, Map, NodeId};

use crate::Outcome;

/// The counts that are not zero, by names such as `+nodes`.
pub type Effects = BTreeMap<String, usize>;

const METRICS: [&str; 4] = ["nodes", "relationships", "labels", "properties"];

/// What there is of each metric.
#[derive(Default)]
pub struct Contents([BTreeSet<String>; 4]);

impl Contents {
    pub fn of(database: &Database) -> Outcome<Self> {
        let mut contents = Self::default();
        let [nodes, edges, labels, properties] = &mut contents.0;
        let mut add = |elements: &mut BTreeSet<String>, id: String, map: Map| {
            properties.extend(map.iter().map(|entry| format!("{id} {entry:?}")));
            elements.insert(id);
        };
        let rows = database.query("MATCH (n) RETURN n", Map::new())?;
        let graph = rows.graph().clone();
        for row in rows {
            let node = graph.node(row.get::<NodeId>(0)?)?;
            labels.extend(node.labels.iter().map(ToString::to_string));
            add(nodes, format!("{:?}", node.id), node.properties);
        }
        for row in database.query("MATCH ()-[r]->() RETURN r", Map::new())? {
            let edge = graph.edge(row.get(0)?)?;
            add(edges, format!("{:?}", edge.id), edge.properties);
        }
        Ok(contents)
    }

    pub fn since(&self, earlier: &Self) -> Effects {
        let mut effects = Effects::new();
        for ((metric, after), before) in METRICS.iter().zip(&self.0).zip(&earlier.0) {
            effects.insert(format!("+{metric}"), after.difference(before).count());
            effects.insert(format!("-{metric}"), before.difference(after).count());
        }
        effects.retain(|_, count| *count > 0);
        effects
    }
}
