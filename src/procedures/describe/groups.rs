//! The groups that a result or property puts nodes in, and a description of each.

use std::sync::Arc;

use ballroom_engines::{Adjacency, Interval, Partition};
use ballroom_storage::{ColumnType, Snapshot, Value, micros_to_date, micros_to_timestamp};
use rayon::prelude::*;

use super::captions::Captions;
use super::terms;
use crate::error::{Error, ErrorKind, Result};
use crate::procedures::projection::{Projection, Scope, Wanted};
use crate::results::Definition;

/// Some of a projection's nodes, in groups that are numbered from 0, largest first.
pub(in crate::procedures) struct Groups {
    /// The property or result that they come from.
    pub name: Option<Arc<str>>,
    /// Whether a method found them, and no property gave them.
    pub are_communities: bool,
    pub of_node: Vec<Option<u32>>,
    /// What users know each group as.
    pub values: Vec<Value>,
    pub sizes: Vec<u32>,
}

/// What descriptions are made of.
pub(in crate::procedures) struct Wording {
    /// The properties to take terms from, or none for all.
    pub features: Vec<Arc<str>>,
    pub caption: Option<Arc<str>>,
    /// The most terms, and the most members.
    pub top: usize,
}

impl Wording {
    pub const USUAL_TOP: usize = 5;
}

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

/// The graph to describe, with its times if they can be compared.
pub(in crate::procedures) fn project(
    scope: &Scope,
    weight: Option<&str>,
) -> Result<(Projection, Adjacency)> {
    let projection = match scope.project(Wanted { weight, times: true }) {
        Err(error) if error.kind() == ErrorKind::Type => {
            scope.context.notice(format!("there are no time spans, as {}", error.message()));
            scope.project(Wanted { weight, times: false })
        }
        other => other,
    }?;
    let adjacency = Adjacency::new(&projection.graph);
    Ok((projection, adjacency))
}

/// What a node type is called. Only nodes with no label have a type with no name.
pub(in crate::procedures) fn type_name(name: &Arc<str>) -> Arc<str> {
    if name.is_empty() { "unlabelled".into() } else { name.clone() }
}

impl Groups {
    /// The call that stored the communities `name`, or `None` if that is a property.
    pub fn definition(snapshot: &Snapshot, name: &str) -> Result<Option<Definition>> {
        let catalog = snapshot.catalog();
        if catalog.result(name).is_some() {
            return Definition::of_communities(catalog, name).map(Some);
        }
        let columns = catalog.node_tables().iter().flat_map(|table| &table.columns);
        let known = columns.map(|it| &it.name).chain(catalog.results().iter().map(|it| &it.name));
        match known.clone().any(|known| **known == *name) {
            true => Ok(None),
            false => Err(Error::unknown("result or node property", name, known)),
        }
    }

    pub fn named(scope: &Scope, projection: &Projection, name: &Arc<str>) -> Result<Self> {
        let (classes, count) = scope.classes(projection, "color", name)?;
        let mut groups = vec![(0u32, Value::Null); count as usize];
        for (class, value) in classes.iter().zip(scope.values(projection, "color", name)?) {
            if let Some(class) = *class {
                groups[class as usize] = (groups[class as usize].0 + 1, value);
            }
        }
        let mut order: Vec<usize> = (0..groups.len()).collect();
        let id = |value: &Value| if let Value::Int(id) = value { Some(*id) } else { None };
        order.sort_by_key(|&class| (std::cmp::Reverse(groups[class].0), id(&groups[class].1)));
        let mut ranks = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&class, rank)| ranks[class] = rank);

        let of_node = classes.into_iter().map(|class| Some(ranks[class? as usize])).collect();
        let (sizes, values) = order.into_iter().map(|class| groups[class].clone()).unzip();
        let are_communities = scope.snapshot.catalog().result(name).is_some();
        Ok(Self { name: Some(name.clone()), are_communities, of_node, values, sizes })
    }

    pub fn found(partition: &Partition) -> Self {
        Self {
            name: None,
            are_communities: true,
            of_node: partition.labels.iter().copied().map(Some).collect(),
            values: (0..partition.count as i64).map(Value::Int).collect(),
            sizes: partition.sizes().into_iter().map(|size| size as u32).collect(),
        }
    }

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
