//! Leiden and I-Louvain.

use ballroom_engines::features::Features;
use ballroom_engines::modularity::{
    self, Attributed, AttributedSums, Communities, Objective, Options, Sums,
};
use ballroom_engines::random::{self, Generator};
use ballroom_engines::{Adjacency, Error, Graph, Partition, SparseMatrix, Unwatched, metrics};
use rand::RngExt;

use crate::{Cancelling, assert_close, data, on_threads};

fn detect(graph: &Adjacency, attributes: Option<&Features>, options: &Options) -> Communities {
    modularity::detect(graph, attributes, options, &Unwatched).unwrap()
}

fn adjacency(nodes: u32, pairs: impl IntoIterator<Item = (u32, u32)>) -> Adjacency {
    Adjacency::new(&Graph::from_pairs(nodes, pairs))
}

fn both_methods() -> [Options<'static>; 2] {
    [true, false].map(|refine| Options { refine, ..Options::default() })
}

fn ring(nodes: u32) -> Adjacency {
    adjacency(nodes, (0..nodes).map(|node| (node, (node + 1) % nodes)))
}

fn scalars(values: &[f32]) -> Features {
    let mut rows = SparseMatrix::new(1);
    values.iter().for_each(|&value| rows.push_row([(0, value)]));
    Features { values: rows, present: vec![true; values.len()] }
}

/// A small graph with loops, repeats and zero weights, and attributes on most nodes, narrow or
/// wide enough that their sums are dense, sparse or mixed.
fn random_case(generator: &mut Generator) -> (Adjacency, Features) {
    let nodes = generator.random_range(2..40);
    let edges = generator.random_range(1..3 * nodes);
    let mut end = || generator.random_range(0..nodes);
    let mut graph = Graph::from_pairs(nodes, (0..edges).map(|_| (end(), end())));
    let weight = |edge| if edge == 0 { 1.5 } else { generator.random_range(0..4) as f32 / 2.0 };
    graph.edges[0].weights = Some((0..edges).map(weight).collect());

    let columns = [1, 11, 60, 900][generator.random_range(0..4)];
    let mut values = SparseMatrix::new(columns);
    for _ in 0..nodes {
        let mut entry = |at| generator.random_bool(0.4).then(|| (at, generator.random::<f32>()));
        values.push_row((0..columns.min(14) as u32).filter_map(&mut entry));
    }
    let present = (0..nodes).map(|_| generator.random_bool(0.8)).collect();
    (Adjacency::new(&graph), Features { values, present })
}

/// Groups of 50 consecutive nodes that keep about 70% of their edges inside.
fn planted(nodes: u32) -> Adjacency {
    let generator = &mut random::stream(0, &[]);
    let edge = |at: u32| {
        let node = at % nodes;
        let group = node / 50 * 50..node / 50 * 50 + 50;
        let others = if generator.random_bool(0.7) { group } else { 0..nodes };
        (node, generator.random_range(others))
    };
    adjacency(nodes, (0..6 * nodes).map(edge))
}

fn pairs_within(labels: &[u32]) -> impl Iterator<Item = (usize, usize)> {
    let all = (0..labels.len()).flat_map(|u| (0..labels.len()).map(move |v| (u, v)));
    all.filter(|&(u, v)| labels[u] == labels[v])
}

pub fn modularity_by_definition(graph: &Adjacency, labels: &[u32], resolution: f64) -> f64 {
    let twice_total = 2.0 * graph.total_weight();
    let term = |(u, v): (usize, usize)| {
        let (u, v) = (u as u32, v as u32);
        let edge = graph.edges(u).find(|&(other, _)| other == v).map_or(0.0, |(_, weight)| weight);
        let weight = if u == v { 2.0 * graph.loop_weight(u) } else { edge };
        f64::from(weight) - resolution * graph.strength(u) * graph.strength(v) / twice_total
    };
    pairs_within(labels).map(term).sum::<f64>() / twice_total
}

pub fn inertia_by_definition(attributes: &Features, labels: &[u32]) -> f64 {
    let nodes: Vec<usize> = (0..labels.len()).filter(|&node| attributes.present[node]).collect();
    let distance = |u: usize, v: usize| {
        let mut difference = [0.0; 14];
        for (node, sign) in [(u, 1.0), (v, -1.0)] {
            let (indices, values) = attributes.values.row(node);
            for (&at, &value) in indices.iter().zip(values) {
                difference[at as usize] += sign * f64::from(value);
            }
        }
        difference.iter().map(|value| value * value).sum::<f64>()
    };
    let about: Vec<f64> =
        (0..labels.len()).map(|v| nodes.iter().map(|&u| distance(u, v)).sum()).collect();
    let all: f64 = nodes.iter().map(|&v| about[v]).sum();
    if all == 0.0 {
        return 0.0;
    }
    let pairs =
        pairs_within(labels).filter(|&(u, v)| attributes.present[u] && attributes.present[v]);
    pairs.map(|(u, v)| about[u] * about[v] / (all * all) - distance(u, v) / all).sum()
}

pub fn are_connected(graph: &Adjacency, labels: &[u32]) -> bool {
    let (mut seen, mut parts) = (vec![false; labels.len()], 0);
    for root in 0..labels.len() {
        parts += usize::from(!seen[root]);
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                let linked = graph.edges(node as u32).filter(|&(_, weight)| weight > 0.0);
                let others = linked.map(|(other, _)| other as usize);
                stack.extend(others.filter(|&other| labels[other] == labels[root]));
            }
        }
    }
    parts == Partition::from_labels(labels).count
}

fn sums_where(sums: &[AttributedSums], is_member: impl Fn(usize) -> bool) -> AttributedSums {
    // Going by way of all nodes exercises removal too.
    let mut total = AttributedSums::default();
    sums.iter().for_each(|node| total.add(node));
    (0..sums.len()).filter(|&node| !is_member(node)).for_each(|node| total.remove(&sums[node]));
    total
}

#[test]
fn inertia_matches_worked_values() {
    let attributes = scalars(&[0.0, 1.0, 4.0, 7.0]);
    let objective = Attributed::new(&attributes, 1.0, 1.0, 1.0);
    let sums = objective.node_sums(&attributes, &[0.0; 4]);
    for (labels, expected) in [([0, 0, 1, 1], 0.418889), ([0, 1, 2, 3], 0.285833), ([0; 4], 0.0)] {
        let groups = [0, 1, 2, 3].map(|id| sums_where(&sums, |node| labels[node] == id));
        assert_close(objective.inertia(&groups), expected, 1e-6);
        assert_close(inertia_by_definition(&attributes, &labels), expected, 1e-6);
    }
}

#[test]
fn the_gain_of_a_move_is_the_change_in_the_definition() {
    for seed in 0..200 {
        let generator = &mut random::stream(seed, &[]);
        let (graph, attributes) = random_case(generator);
        let (nodes, total) = (graph.node_count(), graph.total_weight());
        let (resolution, weight) =
            (generator.random_range(0.2..3.0), generator.random_range(0.0..4.0));
        let objective = Attributed::new(&attributes, total, resolution, weight);
        let degrees: Vec<f64> = (0..nodes as u32).map(|node| graph.strength(node)).collect();
        let sums = objective.node_sums(&attributes, &degrees);

        // Part of community 0 moves to community 1.
        let before: Vec<u32> = (0..nodes).map(|_| generator.random_range(0..3)).collect();
        let moves: Vec<bool> = before.iter().map(|&id| id == 0 && generator.random()).collect();
        let after: Vec<u32> = (0..nodes).map(|at| if moves[at] { 1 } else { before[at] }).collect();
        let link = |id: u32| -> f64 {
            let edges = (0..nodes).filter(|&at| moves[at]).flat_map(|at| graph.edges(at as u32));
            let inward = edges.filter(|&(to, _)| !moves[to as usize] && before[to as usize] == id);
            inward.map(|(_, weight)| f64::from(weight)).sum()
        };
        let part = sums_where(&sums, |node| moves[node]);
        let [own, target] = [0, 1].map(|id| sums_where(&sums, |node| before[node] == id));
        let gain =
            objective.joining(&part, &target, link(1)) - objective.staying(&part, &own, link(0));

        let value = |labels: &[u32]| {
            modularity_by_definition(&graph, labels, resolution)
                + weight * inertia_by_definition(&attributes, labels)
        };
        assert_close(gain / total, value(&after) - value(&before), 1e-9);
    }
}

#[test]
fn results_are_scored_by_the_definitions_and_leidens_groups_are_connected() {
    for seed in 0..400 {
        let generator = &mut random::stream(seed, &[1]);
        let (graph, attributes) = random_case(generator);
        let nodes = graph.node_count();
        let start: Vec<u32> = (0..nodes).map(|_| generator.random_range(0..4) * 1000).collect();
        let attributes = generator.random_bool(0.7).then_some(&attributes);
        let options = Options {
            refine: generator.random_bool(0.7),
            resolution: generator.random_range(0.0..3.0),
            attribute_weight: Some(generator.random_range(0.0..20.0)),
            seed,
            start: generator.random_bool(0.5).then_some(&start),
        };
        let found = detect(&graph, attributes, &options);
        let labels = &found.partition.labels;
        assert_close(found.modularity, modularity_by_definition(&graph, labels, 1.0), 1e-9);
        assert_close(found.modularity, metrics::modularity(&graph, labels, 1.0), 1e-9);
        let inertia = attributes.map_or(0.0, |known| inertia_by_definition(known, labels));
        assert_close(found.inertia, inertia, 1e-9);

        assert_eq!(&found.hierarchy.communities(nodes), labels);
        let mut hierarchy = found.hierarchy;
        while options.refine && !hierarchy.parents.is_empty() {
            assert!(are_connected(&graph, &hierarchy.communities(nodes)), "seed {seed}");
            hierarchy.parents.pop();
        }
    }
}

#[test]
fn the_default_weight_is_the_root_of_the_number_of_independent_columns() {
    let generator = &mut random::stream(0, &[]);
    for (independent, copies) in [(1, 1), (1, 30), (16, 1), (16, 4), (100, 1)] {
        let mut values = SparseMatrix::new(independent * copies);
        for _ in 0..1000 {
            let row: Vec<f32> = (0..independent).map(|_| generator.random()).collect();
            values.push_row((0..).zip(row.repeat(copies)));
        }
        let weight = Options::default().weight_of(&Features { values, present: vec![true; 1000] });
        assert_close(weight / (independent as f64).sqrt(), 1.0, 0.15);
    }
}

#[test]
fn nodes_without_edges_stay_alone() {
    for options in both_methods() {
        assert_eq!(detect(&adjacency(0, []), None, &options).partition, Partition::default());
        for attributes in [None, Some(&scalars(&[1.0, 1.0, 5.0]))] {
            let found = detect(&adjacency(3, []), attributes, &options);
            assert_eq!((found.partition.labels, found.modularity), (vec![0, 1, 2], 0.0));
        }
    }
}

#[test]
fn loops_do_not_keep_linked_nodes_apart() {
    let graph = adjacency(4, [(0, 1), (2, 3), (0, 0), (1, 1), (2, 2), (3, 3)]);
    for options in both_methods() {
        assert_eq!(detect(&graph, None, &options).partition.labels, [0, 0, 1, 1]);
    }
}

#[test]
fn a_new_node_joins_the_clique_that_it_is_attached_to() {
    let cliques = (0..15).flat_map(|a| (a / 5 * 5..a).map(move |b| (a, b)));
    let graph = adjacency(16, cliques.chain([(15, 7)]));
    let start: Vec<u32> = (0..16).map(|node| node / 5).collect();
    for options in both_methods() {
        let found = detect(&graph, None, &Options { start: Some(&start), ..options });
        assert_eq!(found.partition.labels, [1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 0]);
    }
}

#[test]
fn a_start_that_cannot_be_bettered_is_kept() {
    for turn in 0..4 {
        let start: Vec<u32> = (0..16).map(|node| (node + turn) % 16 / 4).collect();
        let found = detect(&ring(16), None, &Options { start: Some(&start), ..Options::default() });
        assert_eq!(found.partition, Partition::from_labels(&start));
    }
}

#[test]
fn weights_and_attributes_decide_where_a_ring_is_cut() {
    let mut weighted = Graph::from_pairs(6, (0..6).map(|node| (node, (node + 1) % 6)));
    weighted.edges[0].weights = Some(vec![1.0, 9.0, 1.0, 9.0, 1.0, 9.0]);
    let attributes = scalars(&[0.0, 8.0, 8.0, 8.0, 0.0, 0.0]);
    for options in both_methods() {
        let found = detect(&Adjacency::new(&weighted), None, &options);
        assert_eq!(found.partition.labels, [0, 1, 1, 2, 2, 0]);
        let found = detect(&ring(6), Some(&attributes), &options);
        assert_eq!(found.partition.labels, [0, 1, 1, 1, 0, 0]);
        let constant = detect(&ring(6), Some(&scalars(&[0.1; 6])), &options);
        assert_eq!(constant, detect(&ring(6), None, &options));
    }
}

#[test]
fn a_higher_resolution_recovers_small_planted_communities() {
    let graph = planted(20_000);
    let count = |resolution| {
        detect(&graph, None, &Options { resolution, ..Options::default() }).partition.count
    };
    assert!(count(1.0) < 300);
    assert_eq!(count(20.0), 400);
}

#[test]
fn the_thread_count_changes_nothing() {
    let large = planted(40_000);
    let attributes = scalars(&(0..40_000).map(|node| (node / 50 % 7) as f32).collect::<Vec<_>>());
    for options in both_methods() {
        for (graph, attributes) in [(&ring(12), None), (&large, None), (&large, Some(&attributes))]
        {
            let run = || detect(graph, attributes, &options);
            assert!(on_threads(1, run) == on_threads(8, run));
        }
    }
}

#[test]
fn bad_input_is_refused() {
    let run = |attributes: Option<&Features>, options| {
        modularity::detect(&ring(3), attributes, &options, &Unwatched).unwrap_err()
    };
    let default = Options::default;
    assert!(matches!(run(None, Options { resolution: -1.0, ..default() }), Error::Option { .. }));
    assert!(matches!(
        run(None, Options { attribute_weight: Some(f64::NAN), ..default() }),
        Error::Option { .. }
    ));
    assert!(matches!(run(None, Options { start: Some(&[0]), ..default() }), Error::Input(_)));
    let attributes = scalars(&[0.0, f32::NAN, 1.0]);
    assert!(matches!(run(Some(&attributes), default()), Error::Node { node: 1, .. }));
    let cancelled = modularity::detect(&ring(3), None, &default(), &Cancelling);
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

/// The figures are the medians of three runs of igraph 1.0's `community_leiden`.
#[test]
fn real_graphs_reach_igraphs_modularity() {
    let peers = [
        ("karate", 0.4198),
        ("cora", 0.8264),
        ("email-eu-core", 0.4390),
        ("bitcoin-otc", 0.5116),
        ("imdb", 0.4931),
        ("dblp", 0.7922),
        ("web-notredame", 0.9495),
    ];
    for (name, peer) in peers {
        let Some(dataset) = data::load(name) else { return };
        let graph = Adjacency::new(&dataset.graph);
        let found = detect(&graph, None, &Options::default());
        assert!(found.modularity > peer - 0.001, "{name}: {}", found.modularity);
        assert!(are_connected(&graph, &found.partition.labels), "{name}");
    }
}

#[test]
fn words_bring_communities_nearer_to_the_topics() {
    for name in ["cora", "citeseer"] {
        let Some(dataset) = data::load(name) else { return };
        let graph = Adjacency::new(&dataset.graph);
        let values = dataset.features.clone().unwrap();
        let attributes = Features { values, present: vec![true; graph.node_count()] };
        let options = Options::default();
        let [without, with] = [None, Some(&attributes)]
            .map(|attributes| detect(&graph, attributes, &options))
            .map(|found| dataset.nmi(&found.partition.labels));
        assert!(with > without, "{name}: {with} against {without}");
    }
}
