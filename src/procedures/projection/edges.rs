//! One edge set as the engines' relations.

use std::collections::BTreeMap;

use ballroom_engines::{self as engines, Relation};
use ballroom_storage::{Edges, NodeTableId};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::times::Clock;
use super::{NodeIndex, Scope};
use crate::error::{Error, ErrorKind, Result};
use crate::query::subgraph::Members;
use crate::reading;

const CHUNK: usize = 1 << 15;
/// Each relation has weights of its own in a model.
const MOST_RELATIONS: usize = 4096;

/// Fails unless some edge type has the property that `option` names, and says what follows for
/// the subgraph's types that lack it.
pub(super) fn check_property(
    scope: &Scope,
    members: &Members,
    option: &str,
    name: &str,
    otherwise: &str,
) -> Result<()> {
    for &set in members.edges.keys() {
        let schema = scope.snapshot.edges(set)?.schema();
        if schema.column(name).is_some() {
            continue;
        }
        let tables = scope.snapshot.catalog().edge_tables();
        let known = tables.iter().flat_map(|table| &table.columns).map(|column| &column.name);
        if !known.clone().any(|known| **known == *name) {
            return Err(scope.options.blame(option, Error::unknown("edge property", name, known)));
        }
        scope.context.notice(format!("`{}` has no `{name}`, so {otherwise}", schema.name));
    }
    Ok(())
}

/// The member edges of a set, of which there are some, with the node types of the first.
pub(super) fn project(
    scope: &Scope,
    edges: &Edges,
    members: &RoaringBitmap,
    nodes: &NodeIndex,
    weight: Option<&str>,
    clock: &mut Clock,
) -> Result<engines::Edges> {
    let (sources, targets) = ends(edges, members, nodes)?;
    let relation = Relation {
        name: edges.schema().name.to_string(),
        source_type: nodes.type_of(sources[0]),
        target_type: nodes.type_of(targets[0]),
    };
    let weights = weight.map(|name| weights(scope, edges, members, name)).transpose()?;
    let times = clock.of_rows(edges, members.iter())?;
    Ok(engines::Edges { relation, sources, targets, weights, times })
}

/// One relation for each pair of node types that the edges join, and each value of `property`.
pub(super) fn divide(
    scope: &Scope,
    whole: engines::Edges,
    edges: &Edges,
    members: &RoaringBitmap,
    nodes: &NodeIndex,
    property: Option<&str>,
) -> Result<Vec<engines::Edges>> {
    let column = property.and_then(|name| edges.column(edges.schema().column(name)?.id));
    // Only the open table holds several node types.
    if column.is_none() && ![edges.set().from, edges.set().to].contains(&NodeTableId::OPEN) {
        return Ok(vec![whole]);
    }
    let values =
        column.map(|column| column.gather(&members.iter().collect::<Vec<_>>())).transpose()?;
    let engines::Edges { relation, sources, targets, weights, times } = &whole;
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for edge in 0..sources.len() {
        let value = values.as_ref().map(|values| values.get(edge)).filter(|value| !value.is_null());
        let types = (nodes.type_of(sources[edge]), nodes.type_of(targets[edge]));
        groups.entry((types, value.map(|value| value.to_string()))).or_default().push(edge);
        if column.is_some() && groups.len() > MOST_RELATIONS {
            let (name, property) = (&relation.name, property.unwrap_or_default());
            let message =
                format!("`{property}` divides `{name}` into more than {MOST_RELATIONS} relations");
            return Err(scope.options.blame("relation", Error::new(ErrorKind::Limit, message)));
        }
    }
    let parts = groups.into_iter().map(|(((source_type, target_type), value), group)| {
        let name = value.map_or(relation.name.clone(), |it| format!("{} {it}", relation.name));
        engines::Edges {
            relation: Relation { name, source_type, target_type },
            sources: pick(sources, &group),
            targets: pick(targets, &group),
            weights: weights.as_ref().map(|weights| pick(weights, &group)),
            times: times.as_ref().map(|times| pick(times, &group)),
        }
    });
    Ok(parts.collect())
}

fn pick<T: Copy>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| values[position]).collect()
}

fn ends(edges: &Edges, members: &RoaringBitmap, nodes: &NodeIndex) -> Result<(Vec<u32>, Vec<u32>)> {
    let count = members.len() as usize;
    let (mut sources, mut targets) = (vec![0; count], vec![0; count]);
    let is_whole = count == edges.count() as usize;
    let (from, to) = (nodes.indices_of(edges.set().from), nodes.indices_of(edges.set().to));
    let chunks = sources.par_chunks_mut(CHUNK).zip(targets.par_chunks_mut(CHUNK)).enumerate();
    chunks.try_for_each(|(chunk, (sources, targets))| {
        let nth = |n: usize| members.select(n as u32).unwrap_or(edges.bound());
        let range = nth(chunk * CHUNK)..nth(chunk * CHUNK + sources.len());
        let (mut source_rows, mut target_rows) = (Vec::new(), Vec::new());
        if is_whole {
            edges.scan_ends(range, &mut source_rows, &mut target_rows)?;
        } else {
            let rows: Vec<u32> = members.range(range).collect();
            edges.gather_ends(&rows, &mut source_rows, &mut target_rows)?;
        }
        sources.iter_mut().zip(source_rows).for_each(|(index, row)| *index = from.get(row));
        targets.iter_mut().zip(target_rows).for_each(|(index, row)| *index = to.get(row));
        Ok::<_, Error>(())
    })?;
    Ok((sources, targets))
}

/// An edge type without the property counts 1 an edge.
fn weights(scope: &Scope, edges: &Edges, members: &RoaringBitmap, name: &str) -> Result<Vec<f32>> {
    let schema = edges.schema();
    let Some(column) = schema.column(name).and_then(|column| edges.column(column.id)) else {
        return Ok(vec![1.0; members.len() as usize]);
    };
    let rows: Vec<u32> = members.iter().collect();
    reading::weights(scope.snapshot, edges, (name, column), &rows)
        .map_err(|error| scope.options.blame("weight", error))
}
