use std::collections::BTreeSet;

use rand::RngExt;

use super::examples::examples;
use super::*;
use crate::{Adjacency, Edges, Error, Graph, Matrix, Relation, Unwatched, random};

/// Gives few distinct scores, so that there are ties.
struct Arbitrary;

impl Scorer for Arbitrary {
    fn score(&self, source: u32, targets: &[u32], log_odds: &mut [f32]) {
        for (log_odds, &target) in log_odds.iter_mut().zip(targets) {
            *log_odds = (random::mix(u64::from(source * 1000 + target)) % 9) as f32;
        }
    }
}

/// Three types of 15 nodes, with a few random edges in each of several relations.
fn typed_graph(seed: u64) -> Graph {
    let mut generator = random::stream(seed, &[]);
    let edges = [(0, 0), (0, 1), (1, 0), (1, 2), (0, 1)].map(|(source_type, target_type)| {
        let mut draw =
            |of: usize| (0..12).map(|_| 15 * of as u32 + generator.random_range(0..15)).collect();
        let relation = Relation { name: "R".into(), source_type, target_type };
        Edges {
            relation,
            sources: draw(source_type),
            targets: draw(target_type),
            weights: None,
            times: None,
        }
    });
    let type_names = ["A", "B", "C"].map(String::from).to_vec();
    Graph { type_names, type_offsets: vec![0, 15, 30, 45], node_times: None, edges: edges.to_vec() }
}

fn is_linked(graph: &Graph, relations: &[usize], a: u32, b: u32) -> bool {
    let edges = relations.iter().map(|&relation| &graph.edges[relation]);
    edges.flat_map(|edges| edges.sources.iter().zip(&edges.targets)).any(|pair| pair == (&a, &b))
}

fn fits(graph: &Graph, relations: &[usize], a: u32, b: u32) -> bool {
    let mut relations = relations.iter().map(|&relation| &graph.edges[relation].relation);
    relations.any(|r| (r.source_type, r.target_type) == (graph.type_of(a), graph.type_of(b)))
}

/// The candidates by their definition, each way round that fits, best first.
fn all_pairs(graph: &Graph, relations: &[usize], rules: Rules) -> Vec<(u32, u32)> {
    let adjacency = Adjacency::new(graph);
    let is_near = |a: u32, b: u32| {
        let hops = if graph.type_of(a) == graph.type_of(b) { 2 } else { 3 };
        let widen = |near: BTreeSet<u32>, _| {
            near.iter().flat_map(|&node| adjacency.neighbours(node)).chain(&near).copied().collect()
        };
        (0..hops).fold(BTreeSet::from([a]), widen).contains(&b)
    };
    let is_old = |a, b| {
        is_linked(graph, relations, a, b) || !rules.directed && is_linked(graph, relations, b, a)
    };
    let mut pairs: Vec<_> = (0..45).flat_map(|a| (0..45).map(move |b| (a, b))).collect();
    pairs.retain(|&(a, b)| a != b && fits(graph, relations, a, b) && is_near(a, b));
    pairs.retain(|&(a, b)| rules.repeats || !is_old(a, b));
    pairs.sort_by_key(|&(a, b)| {
        let mut score = [0.0];
        Arbitrary.score(a, &[b], &mut score);
        -score[0] as i32
    });
    pairs
}

fn pairs(ranking: Ranking) -> Vec<(u32, u32)> {
    ranking.links.iter().map(|link| (link.source, link.target)).collect()
}

const EDGE_TYPES: [&[usize]; 5] = [&[0], &[1, 4], &[2], &[1, 2], &[0, 1, 2, 3]];

#[test]
fn rankings_match_a_search_of_all_pairs() {
    for (seed, relations) in (0..).zip(EDGE_TYPES) {
        for (directed, repeats) in [(false, false), (false, true), (true, false), (true, true)] {
            let (graph, rules) = (typed_graph(seed), Rules { directed, repeats });
            let candidates = Candidates::new(&graph, relations, rules);
            let all = all_pairs(&graph, relations, rules);
            for top in [0, 3, usize::MAX] {
                let once = all
                    .iter()
                    .filter(|&&(a, b)| directed || a < b || !fits(&graph, relations, b, a));
                let found = pairs(best(&candidates, &Arbitrary, top, &Unwatched).unwrap());
                assert_eq!(found, once.copied().take(top).collect::<Vec<_>>());

                let (a, b) = (all[0].0, all[0].0 / 15 * 15 + (all[0].0 + 7) % 15);
                let of = |source| all.iter().filter(move |pair| pair.0 == source).take(top);
                let found = best_for(&candidates, &Arbitrary, &[a, b, a], top, &Unwatched).unwrap();
                assert_eq!(pairs(found), of(a).chain(of(b)).copied().collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn a_source_of_the_wrong_type_is_refused() {
    let candidates = Candidates::new(&typed_graph(0), &[1], Rules::default());
    let outcome = best_for(&candidates, &Arbitrary, &[3, 20], 5, &Unwatched);
    assert!(matches!(outcome, Err(Error::Node { node: 20, .. })));
}

#[test]
fn a_hub_is_sampled_and_crowds_out_no_other_neighbour() {
    let spokes = (1..100_000).map(|leaf| (0, leaf));
    let graph = Graph::from_pairs(100_002, spokes.chain([(7, 100_000), (100_000, 100_001)]));
    let candidates = Candidates::new(&graph, &[0], Rules::default());
    let ranking = best_for(&candidates, &Arbitrary, &[7], usize::MAX, &Unwatched).unwrap();
    assert!(ranking.is_sampled && (1000..70_000).contains(&ranking.links.len()));
    assert!(pairs(ranking).contains(&(7, 100_001)));
}

#[test]
fn percent_is_a_share_of_the_edges() {
    let graph = Graph::from_pairs(10_001, (0..10_000).map(|node| (node, node + 1)));
    let candidates = Candidates::new(&graph, &[0], Rules::default());
    assert_eq!([0.57, 0.019].map(|percent| candidates.share(percent).unwrap()), [57, 1]);
    assert!(candidates.share(f64::NAN).is_err());
}

#[test]
fn examples_fit_the_edge_type_and_are_labelled_truly() {
    for (seed, relations) in (0..).zip(EDGE_TYPES) {
        let graph = typed_graph(seed);
        let found = examples(&Candidates::new(&graph, relations, Rules::default()), 8, seed);
        assert_eq!((found.len(), found.iter().filter(|example| example.is_link).count()), (16, 8));
        for example in found {
            let (a, b) = (example.source, example.target);
            let is_link = is_linked(&graph, relations, a, b) || is_linked(&graph, relations, b, a);
            assert!(a != b && fits(&graph, relations, a, b) && example.is_link == is_link);
        }
    }
}

#[test]
fn a_stored_model_scores_any_pair_even_without_non_links_or_links() {
    let triangle = vec![(0, 1), (1, 2), (2, 0)];
    for edges in [vec![], vec![(0, 1), (1, 2)], triangle] {
        let candidates = Candidates::new(&Graph::from_pairs(3, edges), &[0], Rules::default());
        let embedding = Matrix { rows: 3, columns: 2, values: vec![1.0, 0.0, 1.0, 1.0, 0.0, 1.0] };
        let model = Model::fit(embedding, &candidates, &Options::default(), &Unwatched).unwrap();
        let score = model.probability(0, 1);
        assert!(0.0 < score && score < 1.0);
        let stored = Model::from_bytes(&model.to_bytes()).unwrap();
        assert_eq!(stored.renumber(&[Some(1), None, Some(0)]).probability(2, 0), score);
    }
}
