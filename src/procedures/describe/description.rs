//! What each group is: its terms, its most central members and its time span.

use std::sync::Arc;

use ballroom_engines::{Adjacency, Interval};
use ballroom_storage::{ColumnType, Snapshot, Value, micros_to_date, micros_to_timestamp};
use rayon::prelude::*;

use super::captions::Captions;
use super::groups::{Groups, Wording, type_name};
use super::terms;
use crate::error::Result;
use crate::procedures::projection::{Projection, Scope};

pub(in crate::procedures) struct Description {
    pub community: Value,
    pub size: u32,
    /// How many members each node type has, if any.
    pub types: Vec<(Arc<str>, u32)>,
    pub terms: Vec<Arc<str>>,
    pub members: Vec<Arc<str>>,
    pub first: Value,
    pub last: Value,
}

impl Groups {
    pub fn describe(
        &self,
        scope: &Scope,
        projection: &Projection,
        adjacency: &Adjacency,
        wording: &Wording,
    ) -> Result<Vec<Description>> {
        let captions = Captions::new(scope, projection, wording.caption.as_deref())?;
        let terms = terms::distinguishing(scope, projection, self, wording)?;
        let (spans, time) = (self.spans(projection), time_value(scope.snapshot, projection));
        let type_names: Vec<_> =
            projection.nodes.types().iter().map(|it| type_name(&it.name)).collect();
        let type_of = |node: &u32| projection.nodes.type_of(*node);

        let mut members = vec![Vec::new(); self.sizes.len()];
        for (node, group) in (0..).zip(&self.of_node) {
            if let Some(group) = *group {
                members[group as usize].push(node);
            }
        }
        let groups = members.into_par_iter().zip(terms).enumerate();
        let descriptions = groups.map(|(group, (members, terms)): (_, (Vec<u32>, _))| {
            let by_type = members.chunk_by(|a, b| type_of(a) == type_of(b));
            let types = by_type.map(|it| (type_names[type_of(&it[0])].clone(), it.len() as u32));
            let central = self.most_central(adjacency, &members, wording.top);
            Ok(Description {
                community: self.values[group].clone(),
                size: self.sizes[group],
                types: types.collect(),
                terms,
                members: central.map(|node| captions.of(node)).collect::<Result<_>>()?,
                first: spans[group].map(|span| time(span.start)).into(),
                last: spans[group].map(|span| time(span.end)).into(),
            })
        });
        let descriptions = descriptions.collect();
        scope.context.check_cancelled()?;
        descriptions
    }

    /// The members with the most weight on edges to other members.
    fn most_central(
        &self,
        adjacency: &Adjacency,
        members: &[u32],
        top: usize,
    ) -> impl Iterator<Item = u32> {
        let inward = |&node: &u32| {
            let group = self.of_node[node as usize];
            let inside = adjacency.edges(node).filter(|it| self.of_node[it.0 as usize] == group);
            (inside.map(|(_, weight)| f64::from(weight)).fold(0.0, |sum, it| sum + it), node)
        };
        let mut ranked: Vec<(f64, u32)> = members.iter().map(inward).collect();
        let order = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if ranked.len() > top {
            ranked.select_nth_unstable_by(top, order);
            ranked.truncate(top);
        }
        ranked.sort_unstable_by(order);
        ranked.into_iter().map(|(_, node)| node)
    }

    /// From the first to the last start among each group's nodes and the edges between them.
    fn spans(&self, projection: &Projection) -> Vec<Option<Interval>> {
        let mut spans = vec![None; self.sizes.len()];
        let mut widen = |group: Option<u32>, time: &Option<Interval>| {
            if let (Some(group), Some(Interval { start: time, .. })) = (group, *time) {
                let span = spans[group as usize].get_or_insert(Interval { start: time, end: time });
                *span = Interval { start: span.start.min(time), end: span.end.max(time) };
            }
        };
        for (time, &group) in projection.graph.node_times.iter().flatten().zip(&self.of_node) {
            widen(group, time);
        }
        for edges in &projection.graph.edges {
            for (edge, time) in edges.times.iter().flatten().enumerate() {
                let [from, to] =
                    [&edges.sources, &edges.targets].map(|it| self.of_node[it[edge] as usize]);
                widen(from.filter(|_| from == to), time);
            }
        }
        spans
    }
}

/// What gives a projection's times the type of their columns.
fn time_value(snapshot: &Snapshot, projection: &Projection) -> fn(i64) -> Value {
    let catalog = snapshot.catalog();
    let nodes = projection
        .nodes
        .types()
        .iter()
        .filter_map(|it| catalog.node_table_by_id(it.table)?.time_type());
    let edges = projection
        .graph
        .edges
        .iter()
        .filter_map(|it| catalog.edge_table(&it.relation.name)?.time_type());
    match nodes.chain(edges).reduce(|a, b| if a == b { a } else { &ColumnType::Timestamp }) {
        Some(ColumnType::Int) => Value::Int,
        Some(ColumnType::Date) => |time| Value::Date(micros_to_date(time)),
        _ => micros_to_timestamp,
    }
}
