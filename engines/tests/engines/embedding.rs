//! Propagation and MGTCOM, from a graph to its vectors.

use std::sync::Mutex;

use ballroom_engines::features::{Column, Encoder, Features, Values};
use ballroom_engines::mgtcom::{self, Model, Options, Start, Tasks, Trained};
use ballroom_engines::{
    Edges, Error, Graph, Interval, Matrix, Monitor, Progress, Relation, SparseMatrix,
};
use ballroom_engines::{Unwatched, kmeans, metrics, mixture, propagate, random};
use rand::RngExt;

use crate::{data, on_threads};

const GROUPS: u32 = 4;
const EACH: u32 = 400;

/// Authors write papers of their own group (index mod 4), and no edge points at an author. Papers
/// hint at their group in their features. All edges of an author have the time of its half.
fn library() -> (Graph, Features) {
    let mut generator = random::stream(0, &[]);
    let sources: Vec<u32> = (0..EACH * 6).map(|edge| edge % EACH).collect();
    let paper =
        |author: &u32| EACH + generator.random_range(0..EACH / GROUPS) * GROUPS + author % GROUPS;
    let targets = sources.iter().map(paper).collect();
    let time = |author: &u32| i64::from(author / (EACH / 2)) * 100;
    let times =
        sources.iter().map(time).map(|start| Some(Interval { start, end: start })).collect();
    let relation = Relation { name: "WROTE".into(), source_type: 0, target_type: 1 };
    let graph = Graph {
        type_names: vec!["Author".into(), "Paper".into()],
        type_offsets: vec![0, EACH, 2 * EACH],
        node_times: None,
        edges: vec![Edges { relation, sources, targets, weights: None, times: Some(times) }],
    };
    // One paper in seven has no features.
    let present: Vec<bool> = (0..2 * EACH).map(|node| node >= EACH && node % 7 != 0).collect();
    let mut values = SparseMatrix::new(40);
    for (node, &is_present) in (0..).zip(&present) {
        let words = [node % GROUPS, generator.random_range(GROUPS..40)];
        values.push_row(words.into_iter().filter(|_| is_present).map(|word| (word, 0.7)));
    }
    (graph, Features { values, present })
}

fn brief() -> Options {
    Options { dim: 16, epochs: Some(5), ..Options::default() }
}

/// The tuned model and the paper's, each on the whole graph and on samples.
fn each_kind() -> impl Iterator<Item = Options> {
    let paper = Options { dim: 16, epochs: Some(4), ..Options::paper() };
    let both = |options: Options| [Options { sampled: Some(true), ..options.clone() }, options];
    [brief(), paper].into_iter().flat_map(both)
}

fn train(graph: &Graph, features: Option<&Features>, options: &Options) -> Trained {
    mgtcom::train(graph, features, options, &Unwatched).unwrap()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn group_nmi(embedding: &Matrix) -> f64 {
    let options = kmeans::Options { k: GROUPS as usize, ..Default::default() };
    let found = kmeans::fit(embedding, &options, &Unwatched).unwrap().partition.labels;
    metrics::nmi(&found, &(0..2 * EACH).map(|node| node % GROUPS).collect::<Vec<_>>())
}

fn all_seen(graph: &Graph) -> Vec<Option<u32>> {
    (0..graph.node_count() as u32).map(Some).collect()
}

#[test]
fn planted_groups_are_found_with_rich_poor_or_no_features() {
    let (graph, rich) = library();
    let mut values = SparseMatrix::new(1);
    (0..2 * EACH).for_each(|_| values.push_row([(0, 1.0)]));
    let constant = Features { values, present: vec![true; 2 * EACH as usize] };
    let options = Options { tasks: Tasks { topology: true, time: false }, epochs: None, ..brief() };
    for features in [Some(&rich), Some(&constant), None] {
        assert!(group_nmi(&train(&graph, features, &options).embedding) > 0.9);
        let options = propagate::Options { dim: 16, ..Default::default() };
        assert!(
            group_nmi(&propagate::embed(&graph, features, &options, &Unwatched).unwrap().embedding)
                > 0.9
        );
    }
}

#[test]
fn the_time_task_brings_contemporaries_together() {
    let (graph, features) = library();
    let gap = |topology, time| {
        // Time says little here, since every paper is active in both halves.
        let tasks = Tasks { topology, time };
        let options = Options { tasks, time_weight: Some(4.0), epochs: Some(40), ..brief() };
        let mut embedding = train(&graph, Some(&features), &options).embedding;
        mgtcom::keep_directions(&mut embedding);
        let to = |author: usize, other: usize| dot(embedding.row(author), embedding.row(other));
        (0..199).map(|author| to(author, author + 1) - to(author, author + 201)).sum::<f32>()
            / 199.0
    };
    let [topology, both, time] = [gap(true, false), gap(true, true), gap(false, true)];
    assert!(topology.abs() < 0.05 && both > 0.1 && time > 0.5, "{topology}, {both}, {time}");
}

#[test]
fn the_seed_decides_the_result_and_the_thread_count_does_not() {
    let (graph, features) = library();
    for kind in each_kind() {
        let run = |threads, seed| {
            let options = Options { dim: 64, seed, epochs: Some(2), ..kind.clone() };
            let trained = on_threads(threads, || train(&graph, Some(&features), &options));
            (trained.embedding, trained.model.to_bytes())
        };
        let first = run(1, 0);
        assert!(first == run(2, 0) && first == run(5, 0));
        assert!(first.0 != run(1, 1).0);
    }
}

#[test]
fn each_preset_learns_from_the_whole_graph_and_from_samples() {
    let (graph, features) = library();
    for kind in each_kind() {
        // So few queries reach only part of the graph.
        let tasks = Tasks { topology: true, time: false };
        let options = Options { tasks, batch: Some(16), walks_per_node: 2, ..kind };
        let nmi = group_nmi(&train(&graph, Some(&features), &options).embedding);
        assert!(nmi > 0.9, "{nmi} with {options:?}");
    }
}

#[test]
fn the_cluster_loss_tightens_the_clusters() {
    let (graph, features) = library();
    let tightness = |cluster_weight| {
        let tasks = Tasks { topology: true, time: false };
        let options = Options { tasks, cluster_weight, ..brief() };
        let mixing = Default::default();
        let (mut trained, fit) =
            mgtcom::train_clustered(&graph, Some(&features), None, &options, &mixing, &Unwatched)
                .unwrap();
        assert_eq!(fit.partition.count, GROUPS as usize);
        mgtcom::keep_directions(&mut trained.embedding);
        assert_eq!(fit.model.assign(&trained.embedding).unwrap(), fit.partition.labels);
        dot(&fit.model.means().values, &fit.model.means().values)
    };
    assert!(tightness(5.0) > tightness(1e-9) + 0.02);
}

#[test]
fn retraining_keeps_the_vectors_near_where_they_were() {
    let (graph, features) = library();
    for kind in each_kind().step_by(3) {
        let options = Options { tasks: Tasks { topology: true, time: false }, ..kind };
        let first = train(&graph, Some(&features), &options);
        let start = Start { model: &first.model, seen: &all_seen(&graph) };
        let options = Options { seed: 1, epochs: Some(1), ..options };
        let again = mgtcom::retrain(&graph, Some(&features), start, &options, &Unwatched).unwrap();
        let [before, after] = [&first, &again].map(|trained| &trained.embedding.values[..]);
        let likeness = dot(before, after) / (dot(before, before) * dot(after, after)).sqrt();
        assert!(likeness > 0.8 && before != after, "{likeness}");
        let options = Options { dim: 8, ..options };
        assert!(mgtcom::retrain(&graph, Some(&features), start, &options, &Unwatched).is_err());
    }
}

/// Over 300 relations, with a node of each mix of having features, having a time and being seen.
#[test]
fn all_eight_kinds_of_node_join_their_groups() {
    let mut generator = random::stream(0, &[]);
    let has = |node: u32, fact: u32| (node / GROUPS) >> fact & 1 == 1;
    let mut values = SparseMatrix::new(GROUPS as usize);
    (0..2 * EACH).for_each(|node| values.push_row(has(node, 0).then_some((node % GROUPS, 1.0))));
    let features = Features { values, present: (0..2 * EACH).map(|node| has(node, 0)).collect() };
    let time = |node| {
        has(node, 1)
            .then_some(Interval { start: (node % GROUPS).into(), end: (node % GROUPS).into() })
    };
    let mut graph = Graph::from_pairs(2 * EACH, []);
    graph.node_times = Some((0..2 * EACH).map(time).collect());
    let mut known = graph.clone();
    for relation in 0..300 {
        let pairs = Vec::from_iter((0..16).map(|at| {
            let source = (relation * 16 + at) % (2 * EACH);
            (source, generator.random_range(0..2 * EACH / GROUPS) * GROUPS + source % GROUPS)
        }));
        let seen = pairs.iter().copied().filter(|&(a, b)| has(a, 2) && has(b, 2)).collect();
        for (graph, pairs) in [(&mut known, seen), (&mut graph, pairs)] {
            let mut edges = Graph::from_pairs(0, pairs).edges.remove(0);
            edges.relation.name = relation.to_string();
            graph.edges.push(edges);
        }
    }
    let seen: Vec<_> = (0..2 * EACH).map(|node| has(node, 2).then_some(node)).collect();
    let model = train(&known, Some(&features), &brief()).model;
    assert!(group_nmi(&model.embed(&graph, Some(&features), &seen, &Unwatched).unwrap()) > 0.95);
}

#[test]
fn degenerate_graphs_give_finite_vectors() {
    let no_types =
        Graph { type_names: vec![], type_offsets: vec![0], node_times: None, edges: vec![] };
    let mut weightless = Graph::from_pairs(3, [(0, 1), (1, 2)]);
    let mut lopsided = weightless.clone();
    weightless.edges[0].weights = Some(vec![0.0; 2]);
    lopsided.edges[0].weights = Some(vec![1e-38, 3e38]);
    let mut timed = Graph::from_pairs(1, []);
    timed.node_times = Some(vec![Some(Interval { start: i64::MIN, end: i64::MAX })]);
    let plain = [(0, vec![]), (1, vec![]), (1, vec![(0, 0)]), (5, vec![]), (3, vec![(0, 1)])];
    let plain = plain.map(|(nodes, pairs)| Graph::from_pairs(nodes, pairs));
    for graph in plain.iter().chain([&no_types, &weightless, &lopsided, &timed]) {
        let nodes = graph.node_count();
        let uniform = |columns, row: &[(u32, f32)]| {
            let mut values = SparseMatrix::new(columns);
            (0..nodes).for_each(|_| values.push_row(row.iter().copied()));
            Some(Features { values, present: vec![!row.is_empty(); nodes] })
        };
        for features in [None, uniform(0, &[]), uniform(3, &[]), uniform(3, &[(1, 1.0)])] {
            for options in each_kind().map(|kind| Options { dim: 64, epochs: Some(1), ..kind }) {
                let mixing = Default::default();
                let (trained, _) = mgtcom::train_clustered(
                    graph,
                    features.as_ref(),
                    None,
                    &options,
                    &mixing,
                    &Unwatched,
                )
                .unwrap();
                let applied =
                    trained.model.embed(graph, features.as_ref(), &[], &Unwatched).unwrap();
                for embedding in [trained.embedding, applied] {
                    assert_eq!((embedding.rows, embedding.columns), (nodes, 64));
                    assert!(embedding.values.iter().all(|value| value.is_finite()), "{graph:?}");
                }
            }
        }
    }
}

#[test]
fn a_stored_model_repeats_the_embedding() {
    let (graph, features) = library();
    let kinds = each_kind().step_by(3);
    for (features, kind) in kinds.flat_map(|kind| [(Some(&features), kind.clone()), (None, kind)]) {
        let trained = train(&graph, features, &kind);
        let bytes = trained.model.to_bytes();
        let model = Model::from_bytes(&bytes).unwrap();
        let again = model.embed(&graph, features, &all_seen(&graph), &Unwatched).unwrap();
        assert!(again == trained.embedding);
        assert!(Model::from_bytes(&bytes[..bytes.len() / 2]).is_err());
    }
}

#[test]
fn a_model_knows_types_and_relations_by_name() {
    let (graph, _) = library();
    let trained = train(&graph, None, &brief());
    // The papers now come first, and a new type and relation stand apart from the rest.
    let swap = |node: &u32| (node + EACH) % (2 * EACH);
    let mut other = Graph::from_pairs(0, [(2 * EACH, 2 * EACH + 1)]);
    other.type_names = ["Paper", "Author", "Venue"].map(String::from).into();
    other.type_offsets = vec![0, EACH, 2 * EACH, 2 * EACH + 2];
    other.edges[0].relation = Relation { name: "NEAR".into(), source_type: 2, target_type: 2 };
    other.edges.push(Edges {
        relation: Relation { name: "WROTE".into(), source_type: 1, target_type: 0 },
        sources: graph.edges[0].sources.iter().map(swap).collect(),
        targets: graph.edges[0].targets.iter().map(swap).collect(),
        weights: None,
        times: None,
    });
    let seen: Vec<_> = (0..2 * EACH).map(|node| Some(swap(&node))).collect();
    let embedding = trained.model.embed(&other, None, &seen, &Unwatched).unwrap();
    assert!(embedding.values.iter().all(|value| value.is_finite()));
    for node in 0..2 * EACH {
        let before = trained.embedding.row(swap(&node) as usize);
        let gaps = embedding.row(node as usize).iter().zip(before).map(|(a, b)| (a - b).powi(2));
        assert!(gaps.sum::<f32>() < 2e-5);
    }
}

#[test]
fn unseen_nodes_join_their_groups() {
    let (graph, features) = library();
    let is_seen = |node: u32| !node.is_multiple_of(5);
    let mut known = graph.clone();
    let edges = &mut known.edges[0];
    let pairs = edges.sources.iter().copied().zip(edges.targets.iter().copied());
    (edges.sources, edges.targets) = pairs.filter(|&(a, b)| is_seen(a) && is_seen(b)).unzip();
    edges.times = None;
    let seen: Vec<_> = (0..2 * EACH).map(|node| is_seen(node).then_some(node)).collect();
    for features in [Some(&features), None] {
        let model = train(&known, features, &brief()).model;
        assert!(group_nmi(&model.embed(&graph, features, &seen, &Unwatched).unwrap()) > 0.9);
    }
}

#[test]
fn a_node_that_comes_back_as_new_gets_the_vector_that_it_had() {
    let (graph, _) = library();
    let options = propagate::Options { dim: 16, ..Default::default() };
    let fitted = propagate::embed(&graph, None, &options, &Unwatched).unwrap();
    let mut seen = all_seen(&graph);
    (0..EACH as usize).step_by(5).for_each(|author| seen[author] = None);
    let again = fitted.model.embed(&graph, None, &seen, &Unwatched).unwrap();
    let likeness = |author| dot(again.row(author), fitted.embedding.row(author));
    let mean = (0..EACH as usize).step_by(5).map(likeness).sum::<f32>() / (EACH / 5) as f32;
    assert!(mean > 0.98, "{mean}");
}

#[test]
fn noisy_features_get_more_rounds() {
    // Eight sparse groups, in which each node has one word: that of its group, or a random one.
    let mut generator = random::stream(1, &[]);
    let pairs = (0..8000).map(|edge| (edge / 2, generator.random_range(0..500) * 8 + edge / 2 % 8));
    let graph = Graph::from_pairs(4000, pairs);
    let rounds = |noise: f64| {
        let (mut values, mut generator) = (SparseMatrix::new(100), random::stream(0, &[]));
        for node in 0..4000 {
            let is_noise = generator.random_bool(noise);
            let word = if is_noise { generator.random_range(0..100) } else { node % 8 };
            values.push_row([(word, 1.0)]);
        }
        let features = Features { values, present: vec![true; 4000] };
        propagate::embed(&graph, Some(&features), &Default::default(), &Unwatched)
            .unwrap()
            .model
            .hops()
    };
    assert!(rounds(0.0) < rounds(0.8));
}

#[test]
fn popularity_lengthens_hubs_and_keeps_the_order_of_cosines() {
    let graph = Graph::from_pairs(40, (1..30).map(|leaf| (0, leaf)).chain([(1, 2)]));
    let [popular, plain] = [1.0, 0.0]
        .map(|popularity| train(&graph, None, &Options { popularity, ..brief() }).embedding);
    let length = |node| dot(popular.row(node), popular.row(node)).sqrt();
    let [hub, two, one, none] = [0, 1, 3, 39].map(length);
    assert!(hub > two && two > one && one > none && none > 0.0);
    for other in [0, 1, 3, 39] {
        let found = dot(popular.row(0), popular.row(other)) / hub / length(other);
        assert!((found - 0.3 - 0.7 * dot(plain.row(0), plain.row(other))).abs() < 1e-4);
    }
}

#[test]
fn features_that_have_nothing_to_do_with_the_edges_do_not_hide_the_groups() {
    const NODES: u32 = 2 * EACH;
    let generator = &mut random::stream(0, &[]);
    let mut partner = |node: u32| match generator.random_range(0..5) {
        0 => generator.random_range(0..NODES),
        _ => generator.random_range(0..NODES / GROUPS) * GROUPS + node % GROUPS,
    };
    let pairs: Vec<_> = (0..8 * NODES).map(|edge| (edge % NODES, partner(edge % NODES))).collect();
    let graph = Graph::from_pairs(NODES, pairs);
    // A random category: alone, with many values, and beside a faint hint of the group.
    for (categories, hint) in [(3, 0.0), (300, 0.0), (3, 0.2)] {
        let mut values = SparseMatrix::new((GROUPS + categories) as usize);
        for node in 0..NODES {
            let category = GROUPS + generator.random_range(0..categories);
            values.push_row([(node % GROUPS, hint), (category, 1.0)]);
        }
        let features = Features { values, present: vec![true; NODES as usize] };
        let options = propagate::Options { dim: 16, ..Default::default() };
        let found = propagate::embed(&graph, Some(&features), &options, &Unwatched).unwrap();
        let nmi = group_nmi(&found.embedding);
        assert!(nmi > 0.9, "{nmi} with {categories} categories and a hint of {hint}");
    }
}

#[test]
fn bad_options_and_features_are_named() {
    let (graph, mut features) = library();
    let timeless = Graph::from_pairs(2, [(0, 1)]);
    for (options, name) in [
        (Options { dim: 0, ..brief() }, "`dim`"),
        (Options { dim: 3, ..brief() }, "`heads`"),
        (Options { heads: 0, ..brief() }, "`heads`"),
        (Options { learning_rate: f64::NAN, ..brief() }, "`learning_rate`"),
        (Options { q: 0.0, ..brief() }, "`q`"),
        (Options { tasks: Tasks { topology: false, time: false }, ..brief() }, "`tasks`"),
        (Options { tasks: Tasks { topology: false, time: true }, ..brief() }, "has a time"),
    ] {
        let error = mgtcom::train(&timeless, None, &options, &Unwatched).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
    let model = train(&graph, None, &brief()).model;
    assert!(matches!(model.embed(&graph, Some(&features), &[], &Unwatched), Err(Error::Input(_))));
    features.values.values[0] = f32::NAN;
    let error = mgtcom::train(&graph, Some(&features), &brief(), &Unwatched).unwrap_err();
    assert!(matches!(error, Error::Node { node: EACH, .. }));
}

/// Hears the loss of each step, and cancels after so many.
struct Watcher(Mutex<Vec<f32>>, usize);

impl Monitor for Watcher {
    fn is_cancelled(&self) -> bool {
        self.0.lock().unwrap().len() >= self.1
    }

    fn report(&self, progress: Progress) {
        self.0.lock().unwrap().extend(progress.loss);
    }
}

#[test]
fn training_reports_a_falling_loss_and_can_be_cancelled() {
    let (graph, features) = library();
    let watcher = Watcher(Mutex::default(), 12);
    let result = mgtcom::train(&graph, Some(&features), &Options::paper(), &watcher);
    assert!(matches!(result, Err(Error::Cancelled)));
    let losses = watcher.0.into_inner().unwrap();
    assert!(losses.len() == 12 && losses[11] < losses[0], "{losses:?}");
}

#[test]
fn cora_beats_the_published_nmi() {
    let Some(cora) = data::load("cora") else { return };
    let rows = cora.features.clone().unwrap();
    let values = Values::SparseVectors { present: vec![true; rows.rows()], rows };
    let columns = [Column { name: "words".into(), node_type: 0, values }];
    let features =
        Encoder::fit(&cora.graph, &columns).unwrap().encode(&cora.graph, &columns).unwrap();
    for seed in 0..3 {
        let (options, watcher) =
            (Options { seed, ..Options::default() }, Watcher(Mutex::default(), usize::MAX));
        let trained = mgtcom::train(&cora.graph, Some(&features), &options, &watcher).unwrap();
        assert!(trained.loss < watcher.0.into_inner().unwrap()[0]);
        let options = mixture::Options { seed, ..Default::default() };
        let fit = mixture::fit(&trained.embedding, &options, &Unwatched).unwrap();
        let nmi = cora.nmi(&fit.partition.labels);
        assert!(nmi > 0.53, "NMI {nmi} with seed {seed}");
    }
}
