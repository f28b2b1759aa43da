//! One edge set as the engines' relations.

use std::collections::BTreeMap;

use ballroom_engines::{self as engines, Relation};
use ballroom_storage::{EdgeId, Edges, NodeTableId, Value};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::times::Clock;
use super::{NodeIndex, Scope};
use crate::error::{Error, Result};

const CHUNK: usize = 1 << 15;

/// The member edges of a set, one relation for each pair of node types that they join.
pub(super) fn project(
    scope: &Scope,
    edges: &Edges,
    members: &RoaringBitmap,
    nodes: &NodeIndex,
    weight: Option<&str>,
    clock: &mut Clock,
) -> Result<Vec<engines::Edges>> {
    let (sources, targets) = ends(edges, members, nodes)?;
    let relation = |(source_type, target_type)| Relation {
        name: edges.schema().name.to_string(),
        source_type,
        target_type,
    };
    let types = |edge: usize| (nodes.type_of(sources[edge]), nodes.type_of(targets[edge]));
    let weights = weight.map(|name| weights(scope, edges, members, name)).transpose()?;
    let times = clock.of_rows(edges, members.iter())?;

    // Only the open table holds several node types.
    if edges.set().from != NodeTableId::OPEN && edges.set().to != NodeTableId::OPEN {
        let relation = relation(types(0));
        return Ok(vec![engines::Edges { relation, sources, targets, weights, times }]);
    }
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    (0..sources.len()).for_each(|edge| groups.entry(types(edge)).or_default().push(edge));
    let split = groups.into_iter().map(|(types, group)| engines::Edges {
        relation: relation(types),
        sources: pick(&sources, &group),
        targets: pick(&targets, &group),
        weights: weights.as_ref().map(|weights| pick(weights, &group)),
        times: times.as_ref().map(|times| pick(times, &group)),
    });
    Ok(split.collect())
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
        sources.iter_mut().zip(source_rows).for_each(|(index, row)| *index = from[row as usize]);
        targets.iter_mut().zip(target_rows).for_each(|(index, row)| *index = to[row as usize]);
        Ok::<_, Error>(())
    })?;
    Ok((sources, targets))
}

/// An edge type without the property counts 1 an edge, provided that some type has it.
fn weights(scope: &Scope, edges: &Edges, members: &RoaringBitmap, name: &str) -> Result<Vec<f32>> {
    let schema = edges.schema();
    let Some(column) = schema.column(name).and_then(|column| edges.column(column.id)) else {
        let tables = scope.snapshot.catalog().edge_tables();
        let known = tables.iter().flat_map(|table| &table.columns).map(|column| &column.name);
        if !known.clone().any(|known| **known == *name) {
            return Err(scope
                .options
                .blame("weight", Error::unknown("edge property", name, known)));
        }
        scope.context.notice(format!("`{}` has no `{name}`, so each edge counts 1", schema.name));
        return Ok(vec![1.0; members.len() as usize]);
    };
    let rows: Vec<u32> = members.iter().collect();
    let values = column.gather(&rows)?;
    let weight = |(value, row): (Value, u32)| match value {
        Value::Int(weight @ 0..) => Ok(weight as f32),
        Value::Float(weight) if (0.0..=f32::MAX.into()).contains(&weight) => Ok(weight as f32),
        other => {
            let (source, target) = scope.snapshot.edge_ends(EdgeId { set: edges.set().id, row })?;
            let (source, target) = (scope.describe(source), scope.describe(target));
            let message = format!(
                "a weight is a finite number that is not negative, but `{name}` is {other} in \
                 {source}-[:{}]->{target}",
                schema.name
            );
            Err(scope.options.refuse("weight", message))
        }
    };
    values.iter().zip(rows.iter().copied()).map(weight).collect()
}
