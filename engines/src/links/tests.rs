use std::collections::BTreeSet;

use rand::RngExt;

use super::examples::examples;
use super::*;
use crate::{Adjacency, Edges, Error, Graph, Interval, Matrix, Relation, Unwatched, random};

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
        let model =
            Model::fit(embedding.clone(), &candidates, &Options::default(), &Unwatched).unwrap();
        let score = model.score_pair(0, 1);
        assert!(score.abs() < 10.0);
        let stored = Model::from_bytes(&model.to_bytes(), &embedding, &candidates).unwrap();
        assert_eq!(stored.score_pair(0, 1), score);
    }
}

#[test]
fn no_unordered_pair_lies_on_both_sides_of_a_split() {
    for (seed, relations) in (0..).zip(EDGE_TYPES) {
        let mut graph = typed_graph(seed);
        for edges in &mut graph.edges {
            let (sources, targets) = (edges.sources.clone(), edges.targets.clone());
            let is_mutual = edges.relation.source_type == edges.relation.target_type;
            edges.sources.extend(if is_mutual { &targets } else { &sources });
            edges.targets.extend(if is_mutual { &sources } else { &targets });
            let at = |edge| random::mix(edge) as i64 % 3 + edge as i64 % 12;
            let times = (0..24).map(at).map(|start| Some(Interval { start, end: start }));
            edges.times = Some(times.collect());
        }
        let task = Task { relations: relations.to_vec(), rules: Rules::default() };
        let HeldOut { rest, links } = HeldOut::new(&graph, &task, Split::Random, seed).unwrap();
        let (whole, left) = (Adjacency::new(&graph), Adjacency::new(&rest));
        assert_eq!(whole.entry_count() - left.entry_count(), 2 * links.len());
        assert!(links.iter().all(|&(a, b)| whole.contains(a, b) && !left.contains(a, b)));

        let Some(HeldOut { rest, links }) = HeldOut::new(&graph, &task, Split::Time, seed) else {
            continue;
        };
        let starts = |graph: &Graph| -> BTreeSet<i64> {
            let times = graph.edges.iter().flat_map(|edges| edges.times.iter().flatten().flatten());
            times.map(|time| time.start).collect()
        };
        assert!(starts(&graph).iter().take(starts(&rest).len()).eq(&starts(&rest)));
        let is_left = |a, b| is_linked(&rest, relations, a, b) || is_linked(&rest, relations, b, a);
        assert!(links.iter().all(|&(a, b)| !is_left(a, b)));
    }
}

#[test]
fn separation_counts_ties_as_half() {
    let found = Separation::of(vec![3.0, 1.0], vec![0.0, 1.0, 2.0, 0.0]).unwrap();
    assert_eq!((found.auc, found.average_precision), (6.5 / 8.0, (1.0 + 2.0 / 4.0) / 2.0));
    assert_eq!(Separation::of(vec![1.0], vec![]), None);
}

fn blend(graph: &Graph, relations: &[usize], rules: Rules) -> blend::Blend {
    let task = &Task { relations: relations.to_vec(), rules };
    let input = blend::Input { graph, task, features: None, embedding: None };
    blend::Blend::fit::<Error>(input, None, &Default::default(), &Unwatched).unwrap()
}

#[test]
fn a_blend_offers_each_new_pair_once_with_the_score_that_it_has_alone() {
    for (seed, relations) in (0..).zip(EDGE_TYPES) {
        for directed in [false, true] {
            let (graph, rules) = (typed_graph(seed), Rules { directed, repeats: false });
            let blend = blend(&graph, relations, rules);
            let links = best(blend.candidates(), &blend, usize::MAX, &Unwatched).unwrap().links;
            let keys: BTreeSet<_> =
                links.iter().map(|it| rules.key(it.source, it.target)).collect();
            assert_eq!(keys.len(), links.len());
            assert!(
                all_pairs(&graph, relations, rules)
                    .iter()
                    .all(|&(a, b)| keys.contains(&rules.key(a, b)))
            );
            for Link { source, target, score } in links {
                assert!(blend.candidates().is_non_link((source, target), &[]));
                assert_eq!(
                    score,
                    crate::logistic::sigmoid(blend.score_pair(source, target).into())
                );
            }
        }
    }
}

#[test]
fn a_blend_serves_graphs_with_a_single_edge_or_no_non_link() {
    for edges in [vec![(0, 0)], vec![(0, 1)], vec![(0, 1), (1, 2), (2, 0)]] {
        let blend = blend(&Graph::from_pairs(3, edges), &[0], Rules::default());
        assert!(blend.score_pair(0, 2).is_finite());
        assert_eq!(blend::Model::from_bytes(&blend.model.to_bytes()).unwrap(), *blend.model);
    }
}
