//! k-means and the mixture.

use ballroom_engines::metrics::nmi;
use ballroom_engines::mixture::{self, Prior};
use ballroom_engines::{Error, Matrix, Partition, Unwatched, kmeans, random};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{Cancelling, on_threads};

/// Points of unit variance around the centres in turn, with the centre of each.
fn around(centres: &[Vec<f32>], rows: usize, seed: u64) -> (Matrix, Vec<u32>) {
    let generator = &mut random::stream(seed, &[1]);
    let truth: Vec<u32> = (0..rows).map(|row| (row % centres.len()) as u32).collect();
    let means = truth.iter().flat_map(|&cluster| &centres[cluster as usize]);
    let values = means.map(|mean| mean + generator.sample::<f32, _>(StandardNormal)).collect();
    (Matrix { rows, columns: centres[0].len(), values }, truth)
}

fn centres(count: usize, columns: usize, spread: f32) -> Vec<Vec<f32>> {
    let generator = &mut random::stream(0, &[count as u64]);
    let mut draw = |_| spread * generator.sample::<f32, _>(StandardNormal);
    (0..count).map(|_| (0..columns).map(&mut draw).collect()).collect()
}

fn mix(points: &Matrix, options: &mixture::Options) -> mixture::Fit {
    mixture::fit(points, options, &Unwatched).unwrap()
}

fn means(points: &Matrix, k: usize) -> kmeans::Fit {
    kmeans::fit(points, &kmeans::Options { k, ..Default::default() }, &Unwatched).unwrap()
}

fn paper() -> mixture::Options {
    mixture::Options { prior: Prior::Paper, ..Default::default() }
}

fn given(k: usize) -> mixture::Options {
    mixture::Options { k: Some(k), ..Default::default() }
}

#[test]
fn the_mixture_counts_separate_gaussians() {
    let shapes =
        [(1, 8, 2000), (2, 2, 24), (3, 16, 45), (5, 700, 300), (20, 64, 6000), (50, 32, 9000)];
    for (count, columns, rows) in shapes {
        let (points, truth) = around(&centres(count, columns, 8.0), rows, 0);
        let fit = mix(&points, &Default::default());
        assert_eq!(fit.partition.count, count, "in {columns} columns");
        assert_eq!(fit.partition, Partition::from_labels(&truth));
        assert!(fit.converged);
    }
}

#[test]
fn diffuse_points_get_clusters_and_a_round_cloud_does_not() {
    let (points, truth) = around(&centres(8, 32, 0.5), 6000, 0);
    let found = mix(&points, &Default::default()).partition;
    assert!(
        (6..=10).contains(&found.count) && nmi(&found.labels, &truth) > 0.55,
        "{}",
        found.count
    );
    for (columns, rows) in [(2, 3000), (32, 100), (64, 3000)] {
        let (points, _) = around(&centres(1, columns, 1.0), rows, 0);
        assert_eq!(mix(&points, &Default::default()).partition.count, 1, "in {columns} columns");
    }
}

#[test]
fn long_clusters_stay_whole() {
    for columns in [3, 8] {
        let (mut points, truth) = around(&centres(4, columns, 0.0), 4000, 0);
        let centres = centres(4, columns, 60.0);
        for (row, &cluster) in truth.iter().enumerate() {
            let point = points.row_mut(row);
            point[cluster as usize % columns] *= 6.0;
            point.iter_mut().zip(&centres[cluster as usize]).for_each(|(x, centre)| *x += centre);
        }
        assert_eq!(mix(&points, &Default::default()).partition, Partition::from_labels(&truth));
    }
}

#[test]
fn the_mixture_finds_clusters_on_a_grid() {
    let grid: Vec<_> = (0..9).map(|at| vec![(at / 3 * 12) as f32, (at % 3 * 12) as f32]).collect();
    let (points, truth) = around(&grid, 2700, 0);
    assert_eq!(mix(&points, &Default::default()).partition, Partition::from_labels(&truth));
}

#[test]
fn the_papers_prior_splits_its_way_up() {
    let (points, truth) = around(&centres(6, 8, 8.0), 3000, 0);
    assert_eq!(mix(&points, &paper()).partition, Partition::from_labels(&truth));
}

#[test]
fn resolution_moves_the_count_its_own_way() {
    let (points, _) = around(&centres(12, 6, 2.0), 3000, 0);
    let counts = [0.1, 1.0, 4.0]
        .map(|resolution| mix(&points, &mixture::Options { resolution, ..Default::default() }))
        .map(|fit| fit.partition.count);
    assert!(counts[0] < counts[1] && counts[1] < counts[2], "{counts:?}");
}

#[test]
fn a_given_count_is_kept() {
    let (points, truth) = around(&centres(5, 8, 6.0), 400, 0);
    for k in [1, 3, 5, 17, 400] {
        assert_eq!(mix(&points, &given(k)).partition.count, k);
        assert_eq!(means(&points, k).partition.count, k);
    }
    assert_eq!(mix(&points, &given(5)).partition, Partition::from_labels(&truth));
}

#[test]
fn shifting_and_scaling_change_nothing() {
    let (points, truth) = around(&centres(4, 5, 8.0), 800, 0);
    for (scale, shift) in [(1e-9, 0.0), (1e12, 0.0), (1.0, 1e5)] {
        let values = points.values.iter().map(|value| value * scale + shift).collect();
        let moved = Matrix { values, ..points };
        assert_eq!(mix(&moved, &Default::default()).partition, Partition::from_labels(&truth));
        assert_eq!(means(&moved, 4).partition, Partition::from_labels(&truth));
    }
}

#[test]
fn stored_models_place_old_and_new_points() {
    let centres = centres(7, 24, 3.0);
    let ((points, _), (unseen, truth)) = (around(&centres, 20_000, 0), around(&centres, 500, 1));

    let fit = mix(&points, &Default::default());
    let bytes = fit.model.to_bytes();
    let model = mixture::Model::from_bytes(&bytes).unwrap();
    assert_eq!(model.assign(&points).unwrap(), fit.partition.labels);
    assert!(nmi(&model.assign(&unseen).unwrap(), &truth) > 0.99);
    let mean = model.means().row(fit.partition.labels[0] as usize);
    assert!(mean.iter().zip(&centres[0]).all(|(found, planted)| (found - planted).abs() < 0.1));
    assert!(mixture::Model::from_bytes(&bytes[..bytes.len() / 2]).is_err());
    assert!(matches!(model.assign(&Matrix::zeros(1, 3)), Err(Error::Input(_))));

    let fit = means(&points, 7);
    let model = kmeans::Model::from_bytes(&fit.model.to_bytes()).unwrap();
    assert_eq!(model.assign(&points).unwrap(), fit.partition.labels);
    assert!(nmi(&model.assign(&unseen).unwrap(), &truth) > 0.99);
}

#[test]
fn a_resumed_mixture_follows_the_points() {
    let centres = centres(6, 10, 8.0);
    let before = mix(&around(&centres[..4], 1200, 0).0, &Default::default());
    let (points, truth) = around(&centres[1..], 1500, 1);
    let labels = before.model.assign(&points).unwrap();
    for options in [Default::default(), given(5)] {
        let after = mixture::resume(&points, &labels, &options, &Unwatched).unwrap();
        assert_eq!(after.partition, Partition::from_labels(&truth));
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let (points, _) = around(&centres(10, 20, 1.0), 5000, 0);
    let run = || (mix(&points, &Default::default()), mix(&points, &paper()), means(&points, 10));
    assert!(on_threads(1, run) == on_threads(5, run));
}

#[test]
fn degenerate_points_give_as_many_clusters_as_they_can() {
    let repeat = |rows: usize, values: &[f32]| Matrix {
        rows,
        columns: 2,
        values: values.iter().copied().cycle().take(2 * rows).collect(),
    };
    let cases = [
        (repeat(0, &[]), 0),
        (repeat(1, &[3.0, 4.0]), 1),
        (repeat(50, &[0.0, 0.0]), 1),
        (repeat(50, &[0.1, 7.0]), 1),
        (repeat(60, &[1.0, 5.0, 2.0, 5.0]), 2),
    ];
    for (points, count) in cases {
        for options in [Default::default(), paper(), given(3), given(100_000)] {
            let fit = mix(&points, &options);
            assert_eq!(fit.partition.count, count, "{} rows, {options:?}", points.rows);
            assert_eq!(fit.model.assign(&points).unwrap(), fit.partition.labels);
        }
        assert_eq!(means(&points, 100_000).partition.count, count);
    }
}

#[test]
fn bad_input_is_refused() {
    let mut points = Matrix::zeros(4, 2);
    assert!(matches!(mixture::fit(&points, &given(0), &Unwatched), Err(Error::Option { .. })));
    let options = mixture::Options { resolution: f64::NAN, ..Default::default() };
    assert!(matches!(mixture::fit(&points, &options, &Unwatched), Err(Error::Option { .. })));
    assert!(matches!(mixture::fit(&points, &paper(), &Cancelling), Err(Error::Cancelled)));
    for value in [f32::NAN, f32::INFINITY, -1e30] {
        points.values[5] = value;
        let mixed = mixture::fit(&points, &Default::default(), &Unwatched);
        assert!(matches!(mixed, Err(Error::Node { node: 2, .. })));
        let averaged = kmeans::fit(&points, &Default::default(), &Unwatched);
        assert!(matches!(averaged, Err(Error::Node { node: 2, .. })));
    }
}
