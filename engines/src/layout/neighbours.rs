//! Most of each vector's nearest neighbours, from a forest of random projection trees.
//!
//! A layout needs neighbours that are near, not the nearest. Each tree cuts the vectors into
//! leaves, and one matrix product compares all those of a leaf.

use rand::RngExt;
use rayon::prelude::*;

use crate::linalg::{dot, normalize_rows, vectorized};
use crate::points::{centred, mean, products, select};
use crate::random::{Generator, stream};
use crate::{Matrix, Monitor, Progress, Result};

const NEIGHBOURS: usize = 15;
const TREES: u64 = 8;
const LEAF: usize = 512;
/// From this many numbers on, a vector's length says little beside its direction.
const DIRECTIONAL: usize = 16;

/// Rows and their squared distances, the nearest first.
type Nearest = Vec<(u32, f32)>;

/// Each row's neighbours, with shares that fall with their rank.
pub(super) fn shares(
    mut vectors: Matrix,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Vec<Vec<(u32, f32)>>> {
    let largest = vectors.values.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
    vectors.values.iter_mut().for_each(|x| *x /= largest);
    if vectors.columns >= DIRECTIONAL {
        normalize_rows(&mut vectors);
    }
    let mut lists = nearest(&vectors, seed, monitor)?;
    for list in &mut lists {
        // Among a few rows, a long list would take in every cluster.
        list.truncate(vectors.rows.isqrt().max(2));
        list.iter_mut().zip(0u8..).for_each(|(it, rank)| it.1 = 1.0 / f32::from(rank + 3));
    }
    Ok(lists)
}

pub(super) fn nearest(vectors: &Matrix, seed: u64, monitor: &dyn Monitor) -> Result<Vec<Nearest>> {
    let mut lists = vec![Nearest::new(); vectors.rows];
    let total = if vectors.rows > LEAF { TREES } else { vectors.rows.min(1) as u64 };
    for tree in 0..total {
        monitor.report(Progress { phase: "finding neighbours", done: tree, total, loss: None });
        let mut rows: Vec<_> = (0..vectors.rows as u32).map(|row| (row, 0.0)).collect();
        let leaves = leaves(vectors, &mut rows, stream(seed, &[1, tree]));
        let improved = leaves.into_par_iter().map(|leaf| {
            monitor.check()?;
            Ok(compare(vectors, leaf, &lists))
        });
        for (row, list) in improved.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            lists[row as usize] = list;
        }
    }
    Ok(lists)
}

/// Halves the rows along the line through two of them, until few are left. Beside each row is
/// room for its place on that line.
fn leaves<'a>(
    vectors: &Matrix,
    rows: &'a mut [(u32, f32)],
    mut random: Generator,
) -> Vec<&'a [(u32, f32)]> {
    if rows.len() <= LEAF {
        return vec![rows];
    }
    let [from, to] =
        [(); 2].map(|()| vectors.row(rows[random.random_range(0..rows.len())].0 as usize));
    let line = centred(to, from);
    vectorized!(|simd| {
        for (row, place) in rows.iter_mut() {
            *place = dot(simd, vectors.row(*row as usize), &line);
        }
    });
    let middle = rows.len() / 2;
    rows.select_nth_unstable_by(middle, |a, b| a.1.total_cmp(&b.1));
    let (first, second) = rows.split_at_mut(middle);
    let other = stream(random.random(), &[]);
    let (mut all, more) =
        rayon::join(|| leaves(vectors, first, random), || leaves(vectors, second, other));
    all.extend(more);
    all
}

/// The list of each row of a leaf, improved by the others there.
fn compare(vectors: &Matrix, leaf: &[(u32, f32)], lists: &[Nearest]) -> Vec<(u32, Nearest)> {
    let (count, members) = (leaf.len(), select(vectors, leaf.iter().map(|it| it.0 as usize)));
    let members = centred(&members.values, &mean(&members, 0..count));
    let products = products(&members, &members, vectors.columns);
    let squares: Vec<f32> = products.iter().step_by(count + 1).copied().collect();
    let improve = |at: usize| {
        let (row, products) = (leaf[at].0, &products[at * count..][..count]);
        let mut list = lists[row as usize].clone();
        let limit = |list: &Nearest| list.get(NEIGHBOURS - 1).map_or(f32::MAX, |it| it.1);
        let mut furthest = limit(&list);
        // Each row starts after itself, so that equal vectors do not all choose the same few.
        for other in (at + 1..count).chain(0..at) {
            let distance = squares[at] + squares[other] - 2.0 * products[other];
            if distance < furthest && list.iter().all(|it| it.0 != leaf[other].0) {
                list.truncate(NEIGHBOURS - 1);
                list.insert(list.partition_point(|it| it.1 <= distance), (leaf[other].0, distance));
                furthest = limit(&list);
            }
        }
        (row, list)
    };
    (0..count).map(improve).collect()
}
