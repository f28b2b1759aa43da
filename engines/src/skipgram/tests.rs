use super::*;
use crate::Unwatched;

/// Groups of 10 nodes, each a clique, joined in a ring.
fn cliques(count: u32) -> Graph {
    let nodes = 10 * count;
    let inner = (0..nodes).flat_map(|a| (a / 10 * 10..a).map(move |b| (a, b)));
    Graph::from_pairs(nodes, inner.chain((0..count).map(|c| (10 * c, (10 * c + 11) % nodes))))
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn nearest(model: &SkipGram, node: usize, among: usize) -> usize {
    let embedding = model.embedding();
    let closeness = |other| {
        let vector = embedding.row(other);
        dot(embedding.row(node), vector) / dot(vector, vector).sqrt()
    };
    let others = (0..among).filter(|&other| other != node);
    others.max_by(|&a, &b| closeness(a).total_cmp(&closeness(b))).unwrap()
}

#[test]
fn nodes_end_up_nearest_to_their_own_clique_at_any_thread_count() {
    for dim in [10, 64, 128] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let options = Options { dim, ..Options::default() };
            pool.install(|| node2vec(&cliques(8), 1.0, 0.5, &options, &Unwatched).unwrap())
        });
        assert_eq!(one.embedding(), three.embedding());
        assert!((0..80).all(|node| nearest(&one, node, 80) / 10 == node / 10));
    }
}

/// The optimum is `z·y = log(P(context | centre) / (negatives · P(negative)))` (Levy and
/// Goldberg, 2014). On a complete graph with a window of 1 the ratio is `n / ((n - 1) negatives)`.
#[test]
fn scores_reach_the_optimum_of_the_loss() {
    let graph = Graph::from_pairs(20, (0..20).flat_map(|a| (0..a).map(move |b| (a, b))));
    let options = Options {
        window: 1,
        walk_length: 400,
        walks_per_node: 100,
        learning_rate: 0.005,
        ..Options::default()
    };
    let model = node2vec(&graph, 1.0, 1.0, &options, &Unwatched).unwrap();
    let error = |(&centre, &context)| {
        dot(model.centres.row(centre), model.contexts.row(context)) - (20.0f32 / 19.0 / 5.0).ln()
    };
    let errors: Vec<f32> =
        graph.edges[0].sources.iter().zip(&graph.edges[0].targets).map(error).collect();
    let bias = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(bias.abs() < 0.05 && errors.iter().all(|error| error.abs() < 0.3), "{errors:?}");
}

#[test]
fn degenerate_graphs_get_short_finite_vectors() {
    let star = Graph::from_pairs(2000, (1..2000).map(|leaf| (0, leaf)));
    let small = [(0, vec![]), (3, vec![(1, 1)]), (2, vec![(0, 1)])];
    for graph in small.map(|(nodes, pairs)| Graph::from_pairs(nodes, pairs)).iter().chain([&star]) {
        let embedding =
            node2vec(graph, 1.0, 1.0, &Options::default(), &Unwatched).unwrap().embedding();
        assert_eq!(embedding.rows, graph.node_count());
        assert!(embedding.values.iter().all(|value| value.abs() < 10.0));
    }
}

#[test]
fn resuming_places_a_new_node_and_moves_no_other() {
    let (mut graph, options) = (cliques(8), Options::default());
    let before = node2vec(&graph, 1.0, 1.0, &options, &Unwatched).unwrap();
    let mut after = SkipGram::from_bytes(&before.to_bytes()).unwrap();
    graph.type_offsets[1] += 1;
    graph.edges[0].sources.extend([80, 80]);
    graph.edges[0].targets.extend([34, 35]);
    let adjacency = Adjacency::new(&graph);
    let walker = Node2Vec::new(&adjacency, 1.0, 1.0).unwrap();
    after.resume(&walker, &[80, 34], &options, &Unwatched).unwrap();

    assert_eq!(nearest(&after, 80, 80) / 10, 3);
    let (before, after) = (before.embedding(), after.embedding());
    assert!((0..80).all(|node| (before.row(node) == after.row(node)) == (node != 34)));
}

#[test]
fn refitting_places_new_and_moved_nodes_among_their_neighbours() {
    // Two cliques of 20. Then node 0 changes sides, and the chain 40, 41 hangs off the first.
    let inner = (0..40).flat_map(|a| (a + 1..a / 20 * 20 + 20).map(move |b| (a, b)));
    let options = Options { dim: 16, ..Options::default() };
    let model =
        node2vec(&Graph::from_pairs(40, inner.clone()), 1.0, 1.0, &options, &Unwatched).unwrap();
    let later =
        inner.filter(|&(a, _)| a > 0).chain((20..30).map(|b| (0, b))).chain([(40, 5), (41, 40)]);
    let later = Adjacency::new(&Graph::from_pairs(43, later));
    let seen: Vec<_> = (0..43).map(|node| (node < 40).then_some(node)).collect();
    let walker = Node2Vec::new(&later, 1.0, 1.0).unwrap();
    let mut vectors = model.refit(&walker, &seen, &[0, 40, 41, 42], &options, &Unwatched).unwrap();
    let mut fitted = model.embedding();
    [&mut vectors, &mut fitted].into_iter().for_each(crate::linalg::normalize_rows);
    let cosine = |row, node| dot(vectors.row(row), fitted.row(node));
    assert!(cosine(0, 35) > cosine(0, 15), "{} {}", cosine(0, 35), cosine(0, 15));
    assert!((1..3).all(|row| cosine(row, 15) > cosine(row, 35) + 0.3));
    assert_eq!(vectors.row(3), [0.0; 16]);
}
