//! Maintains communities through a stream of edges, in memory, and scores them along the way.

use std::time::Instant;

use ballroom_engines::dynamic::{Changes, Maintained, MemoryGraph, Settings, Source, Start};
use ballroom_engines::{Adjacency, Graph, Partition, Unwatched, metrics, modularity};
use serde_json::json;

use crate::Result;

/// Set in an edge's source if the edge is deleted.
const DELETED: u32 = 1 << 31;

/// Takes the file of a stream as `replay.py` writes it, how many of its edges are there at first,
/// the changes per commit, and at how many points to compare with fresh searches.
pub fn run(arguments: &[String]) -> Result {
    let [path, first, batch, samples] = arguments else {
        return Err("usage: replay STREAM.bin FIRST BATCH SAMPLES".into());
    };
    let (batch, samples): (usize, usize) = (batch.parse()?, samples.parse()?);
    let stream = read_stream(path)?;
    let (first, rest) = stream.split_at_checked(first.parse()?).ok_or("too few edges")?;
    let room = stream.iter().map(|&(a, b)| (a & !DELETED).max(b) + 1).max().unwrap_or(0);
    let (mut replay, mut maintained) = Replay::new(room, first)?;

    let commits = rest.len().div_ceil(batch);
    let (mut seconds, mut renamed, mut gaps) = (Vec::new(), 0.0, Vec::new());
    for (commit, edges) in rest.chunks(batch).enumerate() {
        let changes = replay.apply(edges);
        let start = Instant::now();
        let update = maintained.update(&changes, &replay.source, &Unwatched)?;
        seconds.push(start.elapsed().as_secs_f64());

        let stayers = maintained.node_count() as usize - changes.added.len();
        let changed = update.memberships.len() - changes.added.len() - changes.removed.len();
        renamed += changed as f64 / stayers.max(1) as f64;
        update.memberships.iter().for_each(|&(node, id)| replay.ids[node as usize] = id);
        if (commit + 1) * samples / commits > commit * samples / commits {
            gaps.push(replay.compare()?);
        }
    }
    seconds.sort_by(f64::total_cmp);
    let line = json!({
        "commits": commits,
        "gaps": gaps,
        "renamed": renamed / commits as f64,
        "median": seconds.get(commits / 2),
        "mean": seconds.iter().sum::<f64>() / commits as f64,
        "worst": seconds.last(),
    });
    println!("{line}");
    Ok(())
}

fn read_stream(path: &str) -> Result<Vec<(u32, u32)>> {
    let bytes = std::fs::read(path)?;
    let (pairs, _) = bytes.as_chunks::<4>().0.as_chunks::<2>();
    Ok(pairs.iter().map(|&[a, b]| (u32::from_le_bytes(a), u32::from_le_bytes(b))).collect())
}

/// The graph, in which a node exists while it has an edge.
struct Replay {
    source: MemoryGraph,
    degrees: Vec<i32>,
    ids: Vec<Option<u64>>,
}

impl Replay {
    fn new(room: u32, edges: &[(u32, u32)]) -> Result<(Self, Maintained)> {
        let mut degrees = vec![0; room as usize];
        edges.iter().flat_map(|&(a, b)| [a, b]).for_each(|end| degrees[end as usize] += 1);
        let source = Adjacency::new(&Graph::from_pairs(room, edges.iter().copied()));
        let source = MemoryGraph::new(&source, None);
        let mut replay = Self { source, degrees, ids: vec![None; room as usize] };

        let (nodes, graph) = &replay.project()?;
        let found = modularity::detect(graph, None, &Default::default(), &Unwatched)?;
        let communities = &Vec::from_iter(found.partition.labels.into_iter().map(u64::from));
        nodes.iter().zip(communities).for_each(|(&node, &id)| replay.ids[node as usize] = Some(id));
        let start = Start { nodes, graph, attributes: None, communities, next_id: 0 };
        Ok((replay, Maintained::new(Settings::default(), &start, &Unwatched)?))
    }

    fn apply(&mut self, edges: &[(u32, u32)]) -> Changes {
        let (mut changes, mut ends) = (Changes::default(), Vec::new());
        for &(a, b) in edges {
            let (a, sign) = (a & !DELETED, if a & DELETED == 0 { 1 } else { -1 });
            changes.edges.push((a.into(), b.into(), sign.into()));
            for end in [a, b] {
                self.degrees[end as usize] += sign;
                ends.push(end);
            }
        }
        ends.sort_unstable();
        ends.dedup();
        for end in ends {
            if self.ids[end as usize].is_none() {
                changes.added.push(end.into());
            }
            if self.degrees[end as usize] == 0 {
                changes.removed.push(end.into());
            }
        }
        // The edges of a node that comes and goes within one commit are never seen.
        let passing: Vec<u64> =
            changes.removed.extract_if(.., |node| self.ids[*node as usize].is_none()).collect();
        let is_seen = |node: &u64| passing.binary_search(node).is_err();
        changes.added.retain(is_seen);
        changes.edges.retain(|(a, b, _)| is_seen(a) && is_seen(b));
        self.source.apply(&changes);
        changes
    }

    fn project(&self) -> Result<(Vec<u64>, Adjacency)> {
        let (mut nodes, mut places) = (Vec::new(), Vec::new());
        for (node, &degree) in (0..).zip(&self.degrees) {
            places.push(nodes.len() as u32);
            nodes.extend((degree > 0).then_some(node));
        }
        let (mut offsets, mut neighbours, mut weights) = (vec![0], Vec::new(), Vec::new());
        let (mut loops, mut row) = (vec![0.0; nodes.len()], Vec::new());
        for (at, &node) in nodes.iter().enumerate() {
            self.source.neighbours(node, &mut row)?;
            for (other, weight) in row.drain(..) {
                if other == node {
                    loops[at] = weight;
                } else {
                    neighbours.push(places[other as usize]);
                    weights.push(weight);
                }
            }
            offsets.push(neighbours.len());
        }
        Ok((nodes, Adjacency::from_parts(offsets, neighbours, weights, loops)))
    }

    /// How far modularity is above the median of three fresh searches. Fails unless every
    /// community is connected.
    fn compare(&self) -> Result<f64> {
        let (nodes, graph) = self.project()?;
        let label = |&node: &u64| self.ids[node as usize].map(|id| id as u32);
        let labels: Vec<u32> = nodes.iter().map(label).collect::<Option<_>>().ok_or("no id")?;
        if pieces(&graph, &labels) != Partition::from_labels(&labels).count {
            return Err("a community is not connected".into());
        }
        let mut fresh = Vec::new();
        for seed in 1..=3 {
            let options = modularity::Options { seed, ..Default::default() };
            fresh.push(modularity::detect(&graph, None, &options, &Unwatched)?.modularity);
        }
        fresh.sort_by(f64::total_cmp);
        Ok(metrics::modularity(&graph, &labels, 1.0) - fresh[1])
    }
}

/// The number of connected pieces that the communities consist of.
fn pieces(graph: &Adjacency, labels: &[u32]) -> usize {
    let (mut is_seen, mut count) = (vec![false; labels.len()], 0);
    for root in 0..labels.len() {
        count += usize::from(!is_seen[root]);
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut is_seen[node], true) {
                let others = graph.neighbours(node as u32).iter().map(|&other| other as usize);
                stack.extend(others.filter(|&other| labels[other] == labels[root]));
            }
        }
    }
    count
}
