//! Stored nodes and edges as the engines and their messages need them.

use ballroom_engines::Interval;
use ballroom_storage::{Column, EdgeId, Edges, Lifetime, NodeId, Snapshot, Value};

use crate::error::{Error, ErrorKind, Result};

/// A node as a message names it: by its table and key if it has them.
pub(crate) fn describe(snapshot: &Snapshot, node: NodeId) -> String {
    let described = snapshot.nodes(node.table).and_then(|nodes| {
        let label = nodes.labels(node.row).first().map_or(String::new(), |l| format!(":{l}"));
        let mut properties = nodes.properties(node.row)?;
        if let Some(key) = nodes.schema().key_column() {
            properties.retain(|name, _| *name == key.name);
        }
        properties.retain(|_, value| !matches!(value, Value::List(_) | Value::Vector(_)));
        let shown: Vec<_> =
            properties.iter().take(3).map(|(name, value)| format!("{name}: {value}")).collect();
        Ok(format!("({label} {{{}}})", shown.join(", ")))
    });
    described.unwrap_or_else(|_| "a node".into())
}

/// Whether every node and edge in a value exists. A caller's may be deleted, or another database's.
pub(crate) fn is_in(snapshot: &Snapshot, value: &Value) -> bool {
    let node = |id: &NodeId| snapshot.nodes(id.table).is_ok_and(|nodes| nodes.is_live(id.row));
    let edge = |id: &EdgeId| snapshot.edges(id.set).is_ok_and(|edges| edges.is_live(id.row));
    match value {
        Value::Node(id) => node(id),
        Value::Edge(id) => edge(id),
        Value::Path(path) => path.nodes.iter().all(node) && path.edges.iter().all(edge),
        Value::List(items) => items.iter().all(|item| is_in(snapshot, item)),
        Value::Map(map) => map.values().all(|item| is_in(snapshot, item)),
        _ => true,
    }
}

/// The weights of some edges, from the column of their property `name`.
pub(crate) fn weights(
    snapshot: &Snapshot,
    edges: &Edges,
    (name, column): (&str, &Column),
    rows: &[u32],
) -> Result<Vec<f32>> {
    let weight = |(value, &row): (Value, &u32)| match value {
        Value::Int(weight @ 0..) => Ok(weight as f32),
        Value::Float(weight) if (0.0..=f32::MAX.into()).contains(&weight) => Ok(weight as f32),
        other => {
            let (source, target) = snapshot.edge_ends(EdgeId { set: edges.set().id, row })?;
            let (source, target) = (describe(snapshot, source), describe(snapshot, target));
            let message = format!(
                "a weight is a finite number that is not negative, but `{name}` is {other} in \
                 {source}-[:{}]->{target}",
                edges.schema().name
            );
            Err(Error::new(ErrorKind::Argument, message))
        }
    };
    column.gather(rows)?.iter().zip(rows).map(weight).collect()
}

/// The store's intervals leave their end out; the engines' take it in.
pub(crate) fn interval(lifetime: Lifetime) -> Option<Interval> {
    let start = lifetime.start()?;
    let end = match lifetime {
        Lifetime::From(_, end) => end.map_or(i64::MAX, |end| end.saturating_sub(1).max(start)),
        _ => start,
    };
    Some(Interval { start, end })
}
