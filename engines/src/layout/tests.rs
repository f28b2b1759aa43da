use rand::RngExt;

use super::repulsion::Tree;
use super::*;
use crate::points::squared_distance;
use crate::{Error, Progress, Unwatched};

const GROUPS: u32 = 6;

/// Row `r` is in group `r % GROUPS`.
fn blobs(rows: usize, columns: usize) -> Matrix {
    let mut random = stream(1, &[]);
    let mut values: Vec<f32> =
        (0..rows * columns).map(|_| random.random_range(-0.3..0.3)).collect();
    (0..rows).for_each(|row| values[row * columns + row % GROUPS as usize] += 1.0);
    Matrix { rows, columns, values }
}

/// Node `n` is in group `n % GROUPS`, and one edge in twenty strays.
fn planted(nodes: u32) -> Adjacency {
    let mut random = stream(2, &[]);
    let pairs = (0..5 * nodes).map(|edge| {
        let (node, other) = (edge / 5, random.random_range(0..nodes));
        (node, if edge % 20 == 0 { other } else { other - other % GROUPS + node % GROUPS })
    });
    Adjacency::new(&Graph::from_pairs(nodes, pairs))
}

fn ungrouped(graph: &Adjacency, monitor: &dyn Monitor) -> Result<Vec<Point>> {
    let of_node = &vec![None; graph.node_count()];
    of_graph(graph, Groups { of_node, are_communities: false }, 0, monitor)
}

/// The share of points whose nearest on the plane is of their own group.
fn purity(points: &[Point]) -> f32 {
    let is_pure = |&at: &usize| {
        let distance = |other: usize| squared_distance(&points[at], &points[other]);
        let others = (0..points.len()).filter(|&other| other != at);
        let nearest = others.min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap();
        nearest % GROUPS as usize == at % GROUPS as usize
    };
    (0..points.len()).filter(is_pure).count() as f32 / points.len() as f32
}

#[test]
fn groups_come_apart() {
    assert!(purity(&of_vectors(blobs(900, 20), 0, &Unwatched).unwrap()) > 0.98);
    assert!(purity(&ungrouped(&planted(900), &Unwatched).unwrap()) > 0.95);
}

#[test]
fn nodes_with_no_edges_keep_to_their_groups() {
    let of_node: Vec<_> = (0..600).map(|node| Some(node % GROUPS)).collect();
    let groups = Groups { of_node: &of_node, are_communities: false };
    let graph = Adjacency::new(&Graph::from_pairs(600, []));
    assert!(purity(&of_graph(&graph, groups, 0, &Unwatched).unwrap()) > 0.98);
}

#[test]
fn a_sample_keeps_the_groups() {
    let sample: Vec<u32> = (0..600).collect();
    assert!(purity(&ungrouped(&shrink(&planted(6000), &sample), &Unwatched).unwrap()) > 0.9);
}

#[test]
fn the_seed_decides_and_the_threads_do_not() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| of_vectors(blobs(1200, 8), seed, &Unwatched).unwrap())
    };
    let first = on(1, 0);
    assert_eq!(first, on(3, 0));
    assert_ne!(first, on(1, 1));
}

#[test]
fn degenerate_input_gets_distinct_finite_places() {
    for nodes in [0, 1, 2, 3, 33, 600] {
        let layouts = [
            ungrouped(&Adjacency::new(&Graph::from_pairs(nodes, [])), &Unwatched),
            ungrouped(
                &Adjacency::new(&Graph::from_pairs(nodes, (0..nodes).map(|n| (0, n)))),
                &Unwatched,
            ),
            of_vectors(Matrix::zeros(nodes as usize, 3), 0, &Unwatched),
            of_vectors(
                Matrix { rows: nodes as usize, columns: 1, values: vec![f32::MAX; nodes as usize] },
                0,
                &Unwatched,
            ),
        ];
        for points in layouts.map(Result::unwrap) {
            assert_eq!(points.len(), nodes as usize);
            assert!(points.as_flattened().iter().all(|x| x.is_finite()));
            for (at, point) in points.iter().enumerate() {
                assert!(points[..at].iter().all(|other| squared_distance(point, other) >= 1.0));
            }
        }
    }
}

#[test]
fn the_tree_agrees_with_all_pairs() {
    let mut random = stream(3, &[]);
    let points: Vec<Point> =
        (0..1500).map(|_| [(); 2].map(|()| random.random_range(-30.0..30.0))).collect();
    let mut tree = Tree::new(points.len());
    tree.divide(&points);

    let similarity = |a: &Point, b: &Point| 1.0 / (1.0 + squared_distance(a, b));
    let mean =
        points.iter().map(|a| points.iter().map(|b| similarity(a, b)).sum::<f32>()).sum::<f32>()
            / 1500.0;
    let (mut error, mut size) = (0.0, 0.0);
    for (a, push) in points.iter().zip(tree.pushes(&points)) {
        let exact = [0, 1].map(|at| {
            points.iter().map(|b| similarity(a, b).powi(2) * (a[at] - b[at]) / mean).sum::<f32>()
        });
        error += squared_distance(&exact, &push);
        size += squared_distance(&exact, &[0.0; 2]);
    }
    assert!((error / size).sqrt() < 0.05, "{}", (error / size).sqrt());
}

#[test]
fn the_forest_finds_most_neighbours() {
    let vectors = blobs(3000, 12);
    let lists = neighbours::nearest(&vectors, 0, &Unwatched).unwrap();
    let (mut found, mut all) = (0, 0);
    for (row, list) in lists.iter().enumerate().step_by(30) {
        let distance = |other: u32| squared_distance(vectors.row(row), vectors.row(other as usize));
        let mut others: Vec<u32> = (0..3000).filter(|&other| other as usize != row).collect();
        others.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        found += list.iter().filter(|it| others[..list.len()].contains(&it.0)).count();
        all += list.len();
    }
    assert!(found * 10 > all * 9, "{found} of {all}");
}

#[test]
fn it_stops_when_cancelled() {
    struct StopsPlacing(std::sync::OnceLock<()>);
    impl Monitor for StopsPlacing {
        fn is_cancelled(&self) -> bool {
            self.0.get().is_some()
        }

        fn report(&self, progress: Progress) {
            if progress.phase == "placing nodes" {
                assert!(self.0.set(()).is_ok(), "it went on for another round");
            }
        }
    }
    let stopped = ungrouped(&planted(60), &StopsPlacing(Default::default()));
    assert!(matches!(stopped, Err(Error::Cancelled)));
}
