use ballroom_engines::metrics::{self, Structure};
use ballroom_engines::{Adjacency, Graph};

use crate::assert_close;

const TRIANGLES: [(u32, u32); 7] = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)];

#[test]
fn two_triangles_joined_by_an_edge() {
    let graph = Adjacency::new(&Graph::from_pairs(6, TRIANGLES));
    let labels = [7, 7, 7, u32::MAX, u32::MAX, u32::MAX];
    let found = metrics::structure(&graph, &labels);
    assert_eq!(found.communities, 2);
    assert_close(found.performance, 0.933333, 1e-6);
    assert_close(found.modularity, 0.357143, 1e-6);
    assert_close(found.density, 1.0, 1e-6);
    assert_close(found.conductance, 0.142857, 1e-6);
    assert_close(metrics::modularity(&graph, &labels, 2.0), 6.0 / 7.0 - 1.0, 1e-12);
}

#[test]
fn loops_and_repeated_edges_weigh_but_link_no_further_pairs() {
    let graph = Graph::from_pairs(6, TRIANGLES.into_iter().chain([(0, 0), (3, 2)]));
    let found = metrics::structure(&Adjacency::new(&graph), &[0, 0, 0, 1, 1, 1]);
    assert_close(found.performance, 14.0 / 15.0, 1e-12);
    assert_close(found.density, 1.0, 1e-12);
    assert_close(found.modularity, 7.0 / 9.0 - (100.0 + 64.0) / 324.0, 1e-12);
    assert_close(found.conductance, 2.0 / 8.0, 1e-12);
}

#[test]
fn graphs_without_edges_have_finite_measures() {
    let measure = |labels: &[u32]| {
        metrics::structure(&Adjacency::new(&Graph::from_pairs(labels.len() as u32, [])), labels)
    };
    assert_eq!(measure(&[]), Structure::default());
    let apart = Structure { communities: 2, performance: 1.0, ..Structure::default() };
    assert_eq!(measure(&[0, 1]), apart);
}

/// The figures are scikit-learn's `normalized_mutual_info_score` and `adjusted_rand_score`.
#[test]
fn agreement_between_divisions() {
    let cases: [(&[u32], &[u32], f64, f64); 7] = [
        (&[0, 0, 0, 1, 1, 1], &[0, 0, 1, 1, 2, 2], 0.515804, 0.242424),
        (&[0, 0, 1, 1], &[0, 1, 0, 1], 0.0, -0.5),
        (&[0, 0, 1, 1], &[9, 9, 4, 4], 1.0, 1.0),
        (&[0, 0, 0], &[0, 1, 2], 0.0, 0.0),
        (&[0, 1, 2], &[2, 1, 0], 1.0, 1.0),
        (&[5, 5], &[1, 1], 1.0, 1.0),
        (&[], &[], 1.0, 1.0),
    ];
    for (first, second, nmi, ari) in cases {
        assert_close(metrics::nmi(first, second), nmi, 1e-6);
        assert_close(metrics::ari(first, second), ari, 1e-6);
    }
}
