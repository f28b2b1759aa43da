//! The groups that a result or property puts nodes in.

use std::sync::Arc;

use ballroom_engines::{Adjacency, Partition};
use ballroom_storage::{Snapshot, Value};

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
}
