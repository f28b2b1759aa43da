//! CSADW link prediction on real graphs, judged by links that it never saw.

use ballroom_engines::features::{Column, Encoder, Features, Values};
use ballroom_engines::links::{self, Candidates, Model, Rules};
use ballroom_engines::{Adjacency, Error, Graph, Unwatched, csadw, random};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::data::{self, Dataset};
use crate::{Cancelling, on_threads};

type Pairs = Vec<(u32, u32)>;

/// The first relation, with a tenth of its unordered pairs held out.
pub struct Split {
    pub training: Graph,
    pub held_out: Pairs,
    /// Non-links of the relation's node types, drawn uniformly.
    pub uniform: Pairs,
    /// The held-out links that are candidates, and other candidates of their sources.
    pub near: (Pairs, Pairs),
}

struct Indifferent;

impl links::Scorer for Indifferent {
    fn score(&self, _: u32, _: &[u32], log_odds: &mut [f32]) {
        log_odds.fill(0.0);
    }
}

pub fn split(graph: &Graph) -> Split {
    let (edges, whole) = (&graph.edges[0], Adjacency::new(graph));
    let is_held_out = |&(a, b): &(u32, u32)| {
        a != b && random::mix(u64::from(a.min(b)) << 32 | u64::from(a.max(b))).is_multiple_of(10)
    };
    let pairs = edges.sources.iter().copied().zip(edges.targets.iter().copied());
    let (mut held_out, kept): (Pairs, Pairs) = pairs.partition(is_held_out);
    held_out.sort_unstable_by_key(|&(a, b)| (a.min(b), a.max(b)));
    held_out.dedup_by_key(|&mut (a, b)| (a.min(b), a.max(b)));
    let mut training = graph.clone();
    (training.edges[0].sources, training.edges[0].targets) = kept.into_iter().unzip();
    training.edges[0].times = None;

    let generator = &mut random::stream(0, &[]);
    let is_non_link = |&(a, b): &(u32, u32)| a != b && !whole.contains(a, b);
    let mut draw = |node_type| generator.random_range(graph.nodes_of(node_type));
    let any_pair = || (draw(edges.relation.source_type), draw(edges.relation.target_type));
    let uniform =
        std::iter::repeat_with(any_pair).filter(is_non_link).take(held_out.len()).collect();

    let (candidates, mut near) =
        (Candidates::new(&training, &[0], Rules::default()), (vec![], vec![]));
    for &link in held_out.iter().step_by(held_out.len().div_ceil(1000)) {
        let all = links::best_for(&candidates, &Indifferent, &[link.0], usize::MAX, &Unwatched);
        let mut all: Pairs = all.unwrap().links.iter().map(|l| (l.source, l.target)).collect();
        if all.contains(&link) {
            all.retain(is_non_link);
            near.extend(all.choose(generator).map(|&other| (link, other)));
        }
    }
    Split { training, held_out, uniform, near }
}

/// The chance that a link scores above a non-link.
pub fn auc(model: &Model, links: &Pairs, non_links: &Pairs) -> f64 {
    let score = |&(a, b): &(u32, u32)| f64::from(links::Scorer::score_pair(model, a, b));
    let mut others: Vec<f64> = non_links.iter().map(score).collect();
    others.sort_by(f64::total_cmp);
    let twice_beaten = |score: f64| {
        others.partition_point(|&other| other < score)
            + others.partition_point(|&other| other <= score)
    };
    let total: usize = links.iter().map(score).map(twice_beaten).sum();
    total as f64 / (2 * links.len() * others.len()) as f64
}

pub fn features(dataset: &Dataset) -> Option<Features> {
    let rows = dataset.features.clone()?;
    let values = Values::SparseVectors { present: vec![true; rows.rows()], rows };
    let columns = [Column { name: "features".into(), node_type: 0, values }];
    Some(Encoder::fit(&dataset.graph, &columns).unwrap().encode(&dataset.graph, &columns).unwrap())
}

#[test]
fn csadw_finds_held_out_citations_at_any_thread_count() {
    let Some(cora) = data::load("cora") else { return };
    let (split, features) = (split(&cora.graph), features(&cora));
    let predict = || {
        let options = csadw::Options::default();
        let vectors =
            csadw::embed(&split.training, features.as_ref(), &options, &Unwatched).unwrap();
        let candidates = Candidates::new(&split.training, &[0], Rules::default());
        let model =
            Model::fit(vectors.embedding(), &candidates, &Default::default(), &Unwatched).unwrap();
        (links::best(&candidates, &model, 100, &Unwatched).unwrap().links, model)
    };
    let outcome = on_threads(3, predict);
    assert!(outcome == on_threads(1, predict));

    let (best, model) = outcome;
    assert!(auc(&model, &split.held_out, &split.uniform) > 0.85);
    assert!(auc(&model, &split.near.0, &split.near.1) > 0.65);
    assert!(best[0].score < 0.999 && best[0].score > best[99].score);
}

#[test]
fn every_stage_can_be_cancelled() {
    let graph = Graph::from_pairs(3, [(0, 1), (1, 2)]);
    let (options, candidates) =
        (csadw::Options::default(), Candidates::new(&graph, &[0], Rules::default()));
    let embedding = csadw::embed(&graph, None, &options, &Unwatched).unwrap().embedding();
    let errors = [
        csadw::embed(&graph, None, &options, &Cancelling).err(),
        ballroom_engines::skipgram::node2vec(&graph, 1.0, 1.0, &options.training, &Cancelling)
            .err(),
        Model::fit(embedding, &candidates, &Default::default(), &Cancelling).err(),
        links::best(&candidates, &Indifferent, 1, &Cancelling).err(),
        links::best_for(&candidates, &Indifferent, &[0], 1, &Cancelling).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Cancelled))));
}
