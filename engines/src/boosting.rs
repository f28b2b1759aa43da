//! Gradient-boosted trees for a yes or no.
//!
//! The trees are *oblivious*: all nodes of a level ask the same question. So a row's leaf is a few
//! comparisons with no branch, which vectorises across rows, and a small sample is hard to overfit.

use rand::RngExt;
use rand::seq::index;
use rayon::prelude::*;

use crate::linalg::{exp, vectorized};
use crate::{Monitor, Progress, Result, random};

const DEPTH: usize = 6;
const LEAVES: usize = 1 << DEPTH;
/// A column is cut at its quantiles into at most this many bins.
const BINS: usize = 64;
const LEARNING_RATE: f32 = 0.07;
/// The L2 penalty on a leaf's value.
const PENALTY: f32 = 5.0;
/// Each level chooses among one column in this many.
const COLUMN_STRIDE: usize = 4;
/// A tree's shape is chosen on the rows with at least this error, and a weighted sample of the rest.
const SURE_ERROR: f32 = 0.5;
const ROWS_AT_ONCE: usize = 64;
/// Each row looks up its leaves of this many trees together, which keeps its sum in a register.
const TREES_AT_ONCE: usize = 8;

#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Tree {
    /// Each level's column, and the value above which a row goes right.
    questions: [(u16, f32); DEPTH],
    leaves: [f32; LEAVES],
}

/// A sum of trees that gives log-odds.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Forest {
    trees: Vec<Tree>,
}

/// A column as the bin of each row.
struct Binned {
    /// The greatest value of each bin but the last.
    bounds: Vec<f32>,
    bins: Vec<u8>,
}

/// The first and second derivative of the loss, for a row or summed over rows.
#[derive(Clone, Copy, Default)]
struct Slope {
    gradient: f32,
    curvature: f32,
}

impl Forest {
    /// Fits `trees` trees that correct each row's `log_odds` toward its label.
    pub fn fit(
        columns: &[Vec<f32>],
        labels: &[bool],
        mut log_odds: Vec<f32>,
        trees: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let binned: Vec<Binned> = columns.par_iter().map(|column| Binned::new(column)).collect();
        let useful: Vec<usize> =
            (0..binned.len()).filter(|&column| !binned[column].bounds.is_empty()).collect();
        let (mut forest, total) =
            (Self::default(), if useful.is_empty() { 0 } else { trees as u64 });
        for done in 0..total {
            monitor.check()?;
            monitor.report(Progress { phase: "boosting", done, total, loss: None });
            let slopes: Vec<Slope> = log_odds.iter().zip(labels).map(Slope::at).collect();
            let cuts = choose_cuts(&binned, &useful, &slopes, &mut random::stream(seed, &[done]));
            let mut leaf_of = vec![0u8; labels.len()];
            for (column, bin) in cuts {
                let rows = leaf_of.iter_mut().zip(&binned[column].bins);
                rows.for_each(|(leaf, &own)| *leaf = *leaf << 1 | u8::from(own > bin));
            }
            let mut sums = [Slope::default(); LEAVES];
            leaf_of.iter().zip(&slopes).for_each(|(&leaf, slope)| sums[leaf as usize].add(slope));
            let leaves = sums.map(|sum| -LEARNING_RATE * sum.gradient / (sum.curvature + PENALTY));
            log_odds.iter_mut().zip(leaf_of).for_each(|(sum, leaf)| *sum += leaves[leaf as usize]);
            let question =
                |(column, bin): (usize, u8)| (column as u16, binned[column].bounds[bin as usize]);
            forest.trees.push(Tree { questions: cuts.map(question), leaves });
        }
        Ok(forest)
    }

    /// The number of columns that the trees read.
    pub fn width(&self) -> usize {
        let questions = self.trees.iter().flat_map(|tree| tree.questions);
        questions.map(|(column, _)| usize::from(column) + 1).max().unwrap_or(0)
    }

    /// Adds the trees' sum to each row's log-odds. `columns` holds one column after another.
    pub fn add_to(&self, columns: &[f32], log_odds: &mut [f32]) {
        let rows = log_odds.len();
        let mut block = vec![[0.0; ROWS_AT_ONCE]; columns.len() / rows.max(1)];
        for (at, log_odds) in log_odds.chunks_mut(ROWS_AT_ONCE).enumerate() {
            let count = log_odds.len();
            for (part, column) in block.iter_mut().zip(columns.chunks_exact(rows)) {
                part[..count].copy_from_slice(&column[at * ROWS_AT_ONCE..][..count]);
            }
            vectorized!(|_| {
                let mut leaves = [[0u8; ROWS_AT_ONCE]; TREES_AT_ONCE];
                for trees in self.trees.chunks(TREES_AT_ONCE) {
                    for (tree, leaves) in trees.iter().zip(&mut leaves) {
                        *leaves = tree.leaves_of(&block);
                    }
                    for (row, sum) in log_odds.iter_mut().enumerate().take(ROWS_AT_ONCE) {
                        let mut total = *sum;
                        for (tree, leaves) in trees.iter().zip(&leaves) {
                            total += tree.leaves[leaves[row] as usize % LEAVES];
                        }
                        *sum = total;
                    }
                }
            });
        }
    }
}

impl Tree {
    /// The leaf of each row of a block of columns.
    #[inline(always)]
    fn leaves_of(&self, block: &[[f32; ROWS_AT_ONCE]]) -> [u8; ROWS_AT_ONCE] {
        let mut leaves = [0; ROWS_AT_ONCE];
        for &(column, bound) in &self.questions {
            for (leaf, &value) in leaves.iter_mut().zip(&block[column as usize]) {
                *leaf = *leaf + *leaf + u8::from(value > bound);
            }
        }
        leaves
    }
}

/// The column and bin of each level of the next tree.
fn choose_cuts(
    binned: &[Binned],
    useful: &[usize],
    slopes: &[Slope],
    generator: &mut random::Generator,
) -> [(usize, u8); DEPTH] {
    // Most rows are soon fitted well, and say little about where to cut.
    let mut sample: Vec<(u32, u32, Slope)> = Vec::new();
    for (row, slope) in (0..).zip(slopes) {
        let chance = (slope.gradient.abs() / SURE_ERROR).min(1.0);
        if generator.random::<f32>() < chance {
            let (gradient, curvature) = (slope.gradient / chance, slope.curvature / chance);
            sample.push((row, 0, Slope { gradient, curvature }));
        }
    }
    std::array::from_fn(|level| {
        let tried = index::sample(generator, useful.len(), useful.len().div_ceil(COLUMN_STRIDE));
        let cuts = tried.into_vec().into_par_iter().with_min_len((1 << 16) / (sample.len() + 1));
        let cuts = cuts.map(|at| (binned[useful[at]].best_cut(&sample, 1 << level), useful[at]));
        let best = cuts.max_by(|a, b| a.0.0.total_cmp(&b.0.0).then(a.1.cmp(&b.1)));
        let (column, bin) = best.map_or((useful[0], 0), |((_, bin), column)| (column, bin));
        for (row, leaf, _) in &mut sample {
            *leaf = *leaf << 1 | u32::from(binned[column].bins[*row as usize] > bin);
        }
        (column, bin)
    })
}

impl Binned {
    fn new(column: &[f32]) -> Self {
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        // Each bin takes its share of what is left, so a common value wastes none.
        let (mut bounds, mut rest) = (Vec::new(), &sorted[..]);
        while let Some(&bound) = rest.get(rest.len() / (BINS - bounds.len())) {
            let above = rest.partition_point(|&value| value <= bound);
            if above == rest.len() {
                bounds.extend(rest.iter().rev().find(|&&value| value < bound));
                break;
            }
            bounds.push(bound);
            rest = &rest[above..];
        }
        let bin = |value: &f32| bounds.partition_point(|bound| bound < value) as u8;
        Self { bins: column.iter().map(bin).collect(), bounds }
    }

    /// The gain of the best cut of all leaves at once, and the last bin on its left.
    fn best_cut(&self, sample: &[(u32, u32, Slope)], leaves: usize) -> (f32, u8) {
        let mut histograms = vec![[Slope::default(); BINS]; leaves];
        for (row, leaf, slope) in sample {
            histograms[*leaf as usize][self.bins[*row as usize] as usize % BINS].add(slope);
        }
        let mut gains = [0.0f32; BINS];
        for histogram in &mut histograms {
            let mut total = Slope::default();
            for slope in histogram.iter_mut() {
                total.add(slope);
                *slope = total;
            }
            for (gain, left) in gains.iter_mut().zip(histogram) {
                let right = (total.gradient - left.gradient, total.curvature - left.curvature);
                *gain += left.gradient * left.gradient / (left.curvature + PENALTY)
                    + right.0 * right.0 / (right.1 + PENALTY);
            }
        }
        let cuts = gains.into_iter().zip(0..self.bounds.len() as u8);
        cuts.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }
}

impl Slope {
    fn at((&log_odds, &label): (&f32, &bool)) -> Self {
        let chance = 1.0 / (1.0 + exp(-log_odds));
        Self { gradient: chance - f32::from(label), curvature: chance * (1.0 - chance) }
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.gradient += other.gradient;
        self.curvature += other.curvature;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Unwatched;

    #[test]
    fn learns_a_rule_that_no_line_separates() {
        let generator = &mut random::stream(0, &[]);
        let mut draw = |rows| {
            let mut column = || (0..rows).map(|_| generator.random::<f32>()).collect::<Vec<_>>();
            let flags = column().into_iter().map(f32::round).collect();
            let columns = vec![column(), flags, column(), vec![1.0; rows]];
            let label = |row: usize| (columns[0][row] > 0.3) != (columns[1][row] > 0.5);
            ((0..rows).map(label).collect::<Vec<_>>(), columns)
        };
        let ((labels, columns), (truth, unseen)) = (draw(2000), draw(333));
        let forest = Forest::fit(&columns, &labels, vec![0.0; 2000], 60, 0, &Unwatched).unwrap();
        let mut log_odds = vec![0.0; 333];
        forest.add_to(&unseen.concat(), &mut log_odds);
        let right = log_odds.iter().zip(truth).filter(|&(&odds, truth)| (odds > 0.0) == truth);
        assert!(right.count() > 320);
        assert!(forest.width() <= 3);
    }
}
