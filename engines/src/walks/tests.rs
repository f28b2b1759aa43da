//! Each sampler's frequencies against its definition.

use rand::RngExt;

use super::*;
use crate::random::{self, Generator};
use crate::{Adjacency, Graph, Interval};

/// Checks that outcomes come in proportion to `weights`. A draw of `None` does not count.
#[track_caller]
fn assert_follows(weights: &[f32], mut draw: impl FnMut(&mut Generator) -> Option<u32>) {
    const DRAWS: usize = 20_000;
    let (mut generator, mut counts) = (random::stream(1, &[]), vec![0.0; weights.len()]);
    let outcomes = std::iter::repeat_with(|| draw(&mut generator)).flatten().take(DRAWS);
    outcomes.for_each(|outcome| counts[outcome as usize] += 1.0);
    let total: f32 = weights.iter().sum();
    for (weight, count) in weights.iter().zip(&counts) {
        let expected = DRAWS as f32 * weight / total;
        assert!((count - expected).abs() <= 4.5 * expected.sqrt(), "{counts:?} for {weights:?}");
    }
}

fn during(start: i64, end: i64) -> Option<Interval> {
    Some(Interval { start, end })
}

fn timed(nodes: u32, edges: &[(u32, u32, Option<Interval>)]) -> Graph {
    let mut graph = Graph::from_pairs(nodes, edges.iter().map(|edge| (edge.0, edge.1)));
    graph.edges[0].times = Some(edges.iter().map(|edge| edge.2).collect());
    graph
}

#[test]
fn alias_draws_follow_the_weights() {
    let mut generator = random::stream(0, &[]);
    for size in 1..30 {
        let weight = |_| (generator.random_range(0..6) as f32).powi(3);
        let weights: Vec<f32> = (0..size).map(weight).collect();
        let table = Alias::table(&weights);
        let expected = if weights.iter().all(|&w| w == 0.0) { vec![1.0; size] } else { weights };
        assert_follows(&expected, |generator| Some(Alias::draw(&table, generator) as u32));
    }
}

#[test]
fn node2vec_weighs_steps_back_beside_and_away() {
    let mut graph = Graph::from_pairs(5, [(0, 1), (0, 2), (1, 2), (3, 1), (1, 4), (1, 1)]);
    for weights in [[1.0; 6], [3.0, 1.0, 2.0, 0.5, 0.0, 9.0]] {
        graph.edges[0].weights = Some(weights.to_vec());
        let adjacency = Adjacency::new(&graph);
        for (p, q) in [(1.0, 1.0), (1.0, 0.5), (0.25, 4.0), (4.0, 2.0)] {
            let walker = Node2Vec::new(&adjacency, p, q).unwrap();
            let walk = |generator: &mut Generator| {
                let mut walk = [9; 3];
                walker.walk(0, generator, &mut walk);
                walk
            };
            assert_follows(&[0.0, weights[0], weights[1]], |generator| Some(walk(generator)[1]));
            let expected = [weights[0] / p, 0.0, weights[2], weights[3] / q, weights[4] / q];
            assert_follows(&expected, |generator| {
                Some(walk(generator)).filter(|walk| walk[1] == 1).map(|walk| walk[2])
            });
        }
    }
}

#[test]
fn node2vec_repeats_a_lone_node_and_refuses_extreme_biases() {
    let adjacency = Adjacency::new(&Graph::from_pairs(2, [(1, 1)]));
    let mut walk = [9; 4];
    Node2Vec::new(&adjacency, 1.0, 0.5).unwrap().walk(1, &mut random::stream(0, &[]), &mut walk);
    assert_eq!(walk, [1; 4]);
    assert!([0.0, f32::NAN, 1e9].iter().all(|&q| Node2Vec::new(&adjacency, 1.0, q).is_err()));
}

#[test]
fn a_temporal_step_takes_the_time_of_its_edge_or_else_of_its_node() {
    let edges = [
        (0, 1, during(10, 10)),
        (1, 0, during(20, 20)),
        (0, 1, during(21, 21)),
        (0, 2, during(0, 9)),
        (0, 3, during(3, 10)),
        (0, 4, during(-5, i64::MAX)),
        (0, 5, None),
        (0, 6, None),
        (0, 7, None),
    ];
    let mut graph = timed(8, &edges);
    let (outside, inside) = (during(50, 50), during(15, 15));
    graph.node_times = Some(vec![None, outside, inside, None, None, outside, inside, None]);
    let temporal = Temporal::new(&graph);
    assert_follows(&[0.0, 2.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0], |generator| {
        let mut walk = [9; 2];
        temporal.walk(0, Interval { start: 10, end: 20 }, generator, &mut walk);
        Some(walk[1])
    });
}

#[test]
fn a_stuck_temporal_walk_jumps_to_an_earlier_entry() {
    let mut graph = Graph::from_pairs(2, [(0, 1)]);
    graph.node_times = Some(vec![during(0, 0), during(5, 5)]);
    let temporal = Temporal::new(&graph);
    assert_follows(&[1.0, 1.0], |generator| {
        let mut walk = [9; 3];
        temporal.walk(0, Interval { start: 5, end: 5 }, generator, &mut walk);
        assert_eq!(walk[..2], [0, 1]);
        Some(walk[2])
    });
}

/// Nodes 0 to 3 are active early, 4 and 5 late; 6 has no time but hangs on 2, and 7 is alone.
fn two_eras() -> Temporal {
    let edges = [
        (0, 1, during(10, 10)),
        (0, 1, during(10, 10)),
        (2, 3, during(12, 12)),
        (2, 3, during(11, 13)),
        (4, 5, during(90, 90)),
        (6, 2, None),
    ];
    Temporal::new(&timed(8, &edges))
}

#[test]
fn ballroom_roots_are_uniform_among_the_distinct_events_in_the_window() {
    let temporal = two_eras();
    for query in [0, 6] {
        assert_follows(&[1.0, 1.0, 2.0, 2.0, 0.0, 0.0, 0.0], |generator| {
            let mut root = [9];
            Ballroom::new(&temporal, 10).contexts(query, 1, generator, &mut root).then_some(root[0])
        });
    }
}

#[test]
fn ballroom_contexts_reach_unconnected_contemporaries_and_no_other_era() {
    let (temporal, mut generator) = (two_eras(), random::stream(0, &[]));
    let (ballroom, mut contexts) = (Ballroom::new(&temporal, 10), vec![9; 400]);
    assert!(!ballroom.contexts(7, 5, &mut generator, &mut contexts));
    assert!(ballroom.contexts(0, 5, &mut generator, &mut contexts));
    assert!(contexts.chunks(5).any(|context| context.contains(&0) && context.contains(&3)));
    contexts.sort_unstable();
    contexts.dedup();
    assert_eq!(contexts, [0, 1, 2, 3, 6]);
}

#[test]
fn an_open_interval_lasts_until_the_latest_known_moment() {
    let temporal = Temporal::new(&timed(4, &[(0, 1, during(2, i64::MAX)), (2, 3, during(0, 4))]));
    assert_follows(&[0.0, 0.0, 1.0, 1.0, 1.0], |generator| {
        temporal.time_of(0, generator).map(|time| time as u32)
    });
}

#[test]
fn a_stray_date_does_not_stretch_the_default_window() {
    let mut edges: Vec<_> = (0..200).map(|time| (0, 1, during(time, time))).collect();
    edges.push((0, 1, during(i64::MIN, i64::MIN)));
    assert_eq!(Temporal::new(&timed(2, &edges)).default_window(), 10);
    assert!(!Temporal::new(&Graph::from_pairs(2, [(0, 1)])).has_time());
}

#[test]
fn coherence_tells_whether_nodes_link_at_one_time() {
    // A chain whose edges follow each other in time, and the same with its times scattered.
    let coherence = |scatter: i64| {
        let edge = |at: u32| {
            let time = random::mix(at.into()) as i64 % 500 * scatter + i64::from(at);
            (at, at + 1, during(time, time))
        };
        Temporal::new(&timed(2001, &Vec::from_iter((0..2000).map(edge)))).coherence()
    };
    assert!(coherence(0) > 0.99 && coherence(1000) < 0.1);
    assert_eq!(Temporal::new(&timed(2, &[(0, 1, during(3, 3))])).coherence(), 0.0);
}
