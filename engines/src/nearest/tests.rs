use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::random::{self, Generator};
use crate::{Error, Unwatched};

impl Bytes for Vec<u8> {
    type Error = Error;

    fn read(&self, range: Range<usize>) -> Result<&[u8], Error> {
        Ok(&self[range])
    }
}

type Draw = fn(&mut Generator) -> Vec<f32>;

fn normal(generator: &mut Generator, width: usize) -> Vec<f32> {
    (0..width).map(|_| generator.sample(StandardNormal)).collect()
}

fn clustered(generator: &mut Generator) -> Vec<f32> {
    let centre = normal(&mut random::stream(generator.random_range(0..30), &[]), 20);
    normal(generator, 20).iter().zip(centre).map(|(noise, centre)| centre + 0.4 * noise).collect()
}

const SHAPES: [(&str, Draw); 6] = [
    ("clusters", clustered),
    ("no structure", |generator| normal(generator, 33)),
    ("far from the origin", |generator| normal(generator, 3).iter().map(|x| x + 500.0).collect()),
    ("lengths far apart", |generator| {
        let scale = generator.random_range(-3.0..3.0f32).exp();
        clustered(generator).iter().map(|number| number * scale).collect()
    }),
    ("sparse", |generator| (0..90).map(|_| f32::from(generator.random_bool(0.04))).collect()),
    ("one number dominates", |generator| {
        (0..)
            .zip(normal(generator, 16))
            .map(|(at, x)| if at == 3 { 300.0 * x } else { x })
            .collect()
    }),
];

/// The scores of all the vectors that have one, the best first.
fn plainly(vectors: &[Vec<f32>], query: &[f32], metric: Metric) -> Vec<(u64, f64)> {
    let total = |a: &[f32], b: &[f32], term: fn(f64, f64) -> f64| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum()
    };
    let dot = |a: &[f32], b: &[f32]| total(a, b, |a, b| a * b);
    let score = |vector: &Vec<f32>| match metric {
        Metric::Cosine => dot(query, vector) / (dot(query, query) * dot(vector, vector)).sqrt(),
        Metric::Dot => dot(query, vector),
        Metric::Euclidean => total(query, vector, |a, b| (a - b).powi(2)).sqrt(),
    };
    let mut all: Vec<_> =
        (0..).zip(vectors.iter().map(score)).filter(|it| !it.1.is_nan()).collect();
    let sign = if metric == Metric::Euclidean { 1.0 } else { -1.0 };
    all.sort_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1)));
    all
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs().max(b.abs())
}

fn with_vectors<T>(vectors: &[Vec<f32>], work: impl FnOnce(&Vectors<Error>) -> T) -> T {
    let rows: Vec<u32> = (0..vectors.len() as u32).collect();
    let read =
        |rows: &[u32]| Ok(rows.iter().flat_map(|&it| vectors[it as usize].clone()).collect());
    work(&Vectors { width: vectors[0].len(), rows: &rows, read: &read })
}

fn built(vectors: &[Vec<f32>]) -> Vec<u8> {
    with_vectors(vectors, |vectors| build(vectors, &[], &Unwatched).unwrap())
}

/// The share of the best `top` accepted vectors that the index finds, or others that score as well.
fn recall(
    (index, vectors): (&Index<Vec<u8>>, &[Vec<f32>]),
    queries: &[Vec<f32>],
    (metric, top): (Metric, usize),
    accepts: impl Fn(u32) -> bool,
) -> f64 {
    let (mut hits, mut wanted) = (0, 0);
    let searches: Vec<_> =
        queries.iter().map(|query| Search::new(query, metric, top, None)).collect();
    let shortlists = |searches: &[Search]| {
        index.shortlists(searches, 1.0, |_, row| accepts(row), || Ok::<_, Error>(())).unwrap()
    };
    let batch = shortlists(&searches);
    for ((query, mut search), rows) in queries.iter().zip(searches).zip(batch) {
        assert_eq!(rows, shortlists(std::slice::from_ref(&search))[0], "it depends on its batch");
        for row in rows {
            search.offer_all([row.into()], &vectors[row as usize]);
        }
        let found: Vec<_> = search.finish().collect();
        let mut best = plainly(vectors, query, metric);
        best.retain(|(id, _)| accepts(*id as u32));
        best.truncate(top);
        assert_eq!(found.len(), best.len());
        hits += found.iter().filter(|it| best.iter().any(|best| is_close(best.1, it.1))).count();
        wanted += best.len();
    }
    hits as f64 / wanted as f64
}

#[test]
fn the_scan_is_exact_at_any_scale() {
    let generator = &mut random::stream(1, &[]);
    let extreme: Draw = |generator| {
        let scale = 10f32.powi(generator.random_range(-42..37));
        normal(generator, 5).iter().map(|number| number * scale).collect()
    };
    for (name, draw) in SHAPES.into_iter().chain([("extreme", extreme)]) {
        let vectors: Vec<_> = (0..300).map(|_| draw(generator)).collect();
        let queries: Vec<_> = (0..20).map(|_| draw(generator)).collect();
        for (_, metric) in Metric::NAMES {
            let mut searches: Vec<_> =
                queries.iter().map(|query| Search::new(query, metric, 7, None)).collect();
            let part = |part: usize, searches: &mut [Search]| {
                let ids: Vec<u64> = (100 * part as u64..).take(100).collect();
                scan(searches, &ids, &vectors[100 * part..][..100].concat());
                Ok::<(), Error>(())
            };
            divide(&mut searches, 3, part).unwrap();
            for (search, query) in searches.into_iter().zip(&queries) {
                let (found, best) =
                    (Vec::from_iter(search.finish()), plainly(&vectors, query, metric));
                assert_eq!(found.len(), best.len().min(7));
                assert!(
                    found.iter().zip(best).all(|(a, b)| is_close(a.1, b.1)),
                    "{name} {metric:?}"
                );
            }
        }
    }
}

#[test]
fn the_index_finds_the_neighbours_in_data_of_any_shape() {
    let generator = &mut random::stream(2, &[]);
    for (name, draw) in SHAPES {
        let vectors: Vec<_> = (0..5000).map(|_| draw(generator)).collect();
        let queries: Vec<_> = (0..40).map(|_| draw(generator)).collect();
        let index = Index::open(built(&vectors)).unwrap();
        for (_, metric) in Metric::NAMES {
            let recall = recall((&index, &vectors), &queries, (metric, 10), |_| true);
            assert!(recall >= 0.95, "{name} {metric:?}: {recall}");
        }
    }
}

#[test]
fn a_search_widens_for_filters_and_strange_queries() {
    let generator = &mut random::stream(3, &[]);
    let vectors: Vec<_> = (0..6000).map(|_| clustered(generator)).collect();
    let index = Index::open(built(&vectors)).unwrap();
    let usual: Vec<_> = (0..40).map(|_| clustered(generator)).collect();
    let mut strange: Vec<_> = (0..40).map(|_| normal(generator, 20)).collect();
    strange.extend([vec![0.0; 20], vec![1e30; 20]]);
    let filters: [&dyn Fn(u32) -> bool; 4] =
        [&|_| true, &|row| row % 50 == 0, &|row| vectors[row as usize][0] > 1.5, &|row| row < 3];
    for (case, accepts) in filters.into_iter().enumerate() {
        for (queries, top) in [(&usual, 10), (&strange, 10), (&usual, 300)] {
            for (_, metric) in Metric::NAMES {
                let recall = recall((&index, &vectors), queries, (metric, top), accepts);
                assert!(recall >= 0.95, "filter {case}, top {top}, {metric:?}: {recall}");
            }
        }
    }
}

#[test]
fn an_index_is_the_same_on_any_threads_and_knows_its_vectors() {
    let generator = &mut random::stream(4, &[]);
    let mut vectors: Vec<_> = (0..4500).map(|_| clustered(generator)).collect();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| built(&vectors))
    };
    let bytes = on(1);
    assert!(bytes == on(3));
    let index = Index::open(bytes).unwrap();
    let holds = |vectors: &[Vec<f32>]| with_vectors(vectors, |it| index.holds(it).unwrap());
    assert!(holds(&vectors) && !holds(&vectors[..4499]));
    vectors[77].swap(0, 1);
    assert!(!holds(&vectors));
}

#[test]
fn copies_of_one_vector_make_an_index() {
    for vector in [vec![0.0, 0.0], vec![1.0, 2.0]] {
        let vectors = vec![vector; 4200];
        let index = Index::open(built(&vectors)).unwrap();
        let queries = [vec![1.0, 2.0], vec![-3.0, 0.5]];
        assert_eq!(recall((&index, &vectors), &queries, (Metric::Euclidean, 5), |_| true), 1.0);
    }
}
