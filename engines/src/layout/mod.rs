//! A place on a plane for each node, near its neighbours in a graph or among vectors.
//!
//! Both become *affinities*: each node shares one unit of attraction among its closest few. The
//! places then minimise t-SNE's objective (van der Maaten and Hinton, 2008), which pulls those
//! together and pushes everything else apart. That descent keeps whatever coarse order it starts
//! from, so it starts from a layout of the affinities' communities. In the end no two places are
//! nearer than 1.

mod descent;
mod neighbours;
mod repulsion;
mod spacing;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use foldhash::HashMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::linalg::principal_components;
use crate::random::{mix, stream};
use crate::{Adjacency, Graph, Matrix, Monitor, Result, modularity};

/// A place on the plane.
pub type Point = [f32; 2];

/// A node of a graph is attracted to this many of its neighbours, besides those that choose it.
const MOST_NEIGHBOURS: usize = 24;
/// What an edge between two communities counts for.
const ACROSS_COMMUNITIES: f32 = 0.15;
/// A node with no edges is attracted to this many others of its group.
const MATES: usize = 8;
/// How far nodes start from their community's place, where all places have a spread of 1.
const SCATTER: f32 = 0.1;
const NO_GROUP: u32 = u32::MAX;

/// The groups that a map will show.
#[derive(Clone, Copy, Debug)]
pub struct Groups<'a> {
    /// Each node's group, if it has one.
    pub of_node: &'a [Option<u32>],
    /// Whether edges between groups should count for less. That untangles communities, and would
    /// tear apart groups that have nothing to do with the edges.
    pub are_communities: bool,
}

/// Places the nodes of a graph. Those with no edges keep to their groups.
pub fn of_graph(
    graph: &Adjacency,
    groups: Groups,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Vec<Point>> {
    let mut members: HashMap<u32, Vec<u32>> = HashMap::default();
    for (group, node) in groups.of_node.iter().zip(0..) {
        if let Some(group) = *group {
            members.entry(group).or_default().push(node);
        }
    }
    let across = if groups.are_communities { ACROSS_COMMUNITIES } else { 1.0 };
    let shares = groups.of_node.par_iter().enumerate().map(|(node, group)| {
        let node = node as u32;
        if let Some(group) = group.filter(|_| graph.degree(node) == 0) {
            let mut random = stream(seed, &[4, node.into()]);
            let mates = members[&group].sample(&mut random, MATES).filter(|&&mate| mate != node);
            return mates.map(|&mate| (mate, 1.0)).collect();
        }
        let factor =
            |other: u32| if groups.of_node[other as usize] == *group { 1.0 } else { across };
        heaviest(graph, node)
            .into_iter()
            .map(|(other, weight)| (other, weight * factor(other)))
            .collect()
    });
    place(&symmetric(shares.collect()), seed, monitor)
}

/// Places the rows of a matrix, whose numbers must be finite.
pub fn of_vectors(vectors: Matrix, seed: u64, monitor: &dyn Monitor) -> Result<Vec<Point>> {
    place(&symmetric(neighbours::shares(vectors, seed, monitor)?), seed, monitor)
}

/// At most `most` of the numbers below `count`, chosen at random, in ascending order.
pub fn sample(count: usize, most: usize, seed: u64) -> Vec<u32> {
    let chosen = rand::seq::index::sample(&mut stream(seed, &[3]), count, most.min(count));
    let mut chosen: Vec<u32> = chosen.into_iter().map(|it| it as u32).collect();
    chosen.sort_unstable();
    chosen
}

/// A graph on the `sample` of its nodes, in that order, with the shape of the whole.
///
/// The edges within a sample are too few to lay out. So each other node is merged into the nearest
/// one of the sample, which takes over its edges.
pub fn shrink(graph: &Adjacency, sample: &[u32]) -> Adjacency {
    let mut groups = vec![NO_GROUP; graph.node_count()];
    sample.iter().zip(0..).for_each(|(&node, group)| groups[node as usize] = group);
    let (mut queue, mut next) = (sample.to_vec(), 0);
    while let Some(&node) = queue.get(next) {
        next += 1;
        for &neighbour in graph.neighbours(node) {
            if groups[neighbour as usize] == NO_GROUP {
                groups[neighbour as usize] = groups[node as usize];
                queue.push(neighbour);
            }
        }
    }
    contract(graph, &groups, sample.len())
}

fn place(affinities: &Adjacency, seed: u64, monitor: &dyn Monitor) -> Result<Vec<Point>> {
    let options = modularity::Options { seed, ..Default::default() };
    let communities = modularity::detect(affinities, None, &options, monitor)?.partition;
    let coarse = contract(affinities, &communities.labels, communities.count);
    let groups = 0..communities.count as u32;
    let coarse = symmetric(groups.map(|group| heaviest(&coarse, group)).collect());

    let mut random = stream(seed, &[0]);
    let mut near = |centre: Point| centre.map(|x| x + SCATTER * random.random_range(-1.0..1.0));
    let mut centres: Vec<Point> = (0..communities.count).map(|_| near([0.0; 2])).collect();
    descent::descend(&coarse, &mut centres, "placing groups", monitor)?;
    let centres = upright(&centres)?;

    let mut points: Vec<Point> =
        communities.labels.iter().map(|&label| near(centres[label as usize])).collect();
    descent::descend(affinities, &mut points, "placing nodes", monitor)?;
    let mut points = upright(&points)?;

    let mut order: Vec<u32> = (0..points.len() as u32).collect();
    order.sort_by_key(|&node| (Reverse(affinities.degree(node)), mix(node.into())));
    spacing::separate(&mut points, &order, stream(seed, &[2]), monitor)?;
    Ok(points)
}

/// The points about the origin, with their longest axis level and a spread of 1 along it.
fn upright(points: &[Point]) -> Result<Vec<Point>> {
    if points.len() < 2 {
        return Ok(vec![[0.0; 2]; points.len()]);
    }
    let matrix = Matrix { rows: points.len(), columns: 2, values: points.as_flattened().to_vec() };
    let components = principal_components(&matrix, 2)?;
    let spread = components.variances[0].sqrt().max(f32::MIN_POSITIVE);
    let turned = components.project(&matrix).values;
    Ok(turned.as_chunks().0.iter().map(|point: &Point| point.map(|x| x / spread)).collect())
}

/// The edges that a node shares its attraction among.
fn heaviest(graph: &Adjacency, node: u32) -> Vec<(u32, f32)> {
    let mut edges: Vec<_> =
        graph.edges(node).filter(|&(_, weight)| weight >= f32::MIN_POSITIVE).collect();
    if edges.len() > MOST_NEIGHBOURS {
        let lot = |other: u32| mix(u64::from(node) << 32 | u64::from(other));
        edges.select_nth_unstable_by(MOST_NEIGHBOURS, |a, b| {
            b.1.total_cmp(&a.1).then_with(|| lot(a.0).cmp(&lot(b.0)))
        });
        edges.truncate(MOST_NEIGHBOURS);
        edges.shrink_to_fit();
    }
    edges
}

/// Scales each node's shares to add up to 1, and averages the two directions of each pair.
fn symmetric(shares: Vec<Vec<(u32, f32)>>) -> Adjacency {
    let edges = shares.iter().zip(0..).flat_map(|(shares, node)| {
        let total: f64 = shares.iter().map(|&(_, share)| f64::from(share)).sum();
        let half = move |share: f32| (0.5 * f64::from(share) / total) as f32;
        shares.iter().map(move |&(other, share)| ((node, other), half(share)))
    });
    from_edges(shares.len(), edges)
}

/// The graph between groups of nodes.
fn contract(graph: &Adjacency, groups: &[u32], count: usize) -> Adjacency {
    let edges = groups.iter().zip(0..).flat_map(|(&group, node)| {
        let edges =
            graph.edges(node).map(move |(to, weight)| ((group, groups[to as usize]), weight));
        edges.filter(|&((from, to), _)| from < to && to != NO_GROUP)
    });
    from_edges(count, edges)
}

fn from_edges(nodes: usize, edges: impl Iterator<Item = ((u32, u32), f32)>) -> Adjacency {
    let (pairs, weights): (Vec<_>, Vec<_>) = edges.unzip();
    let mut graph = Graph::from_pairs(nodes as u32, pairs);
    graph.edges[0].weights = Some(weights);
    Adjacency::new(&graph)
}
