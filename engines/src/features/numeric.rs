//! Scaling of numbers and vectors.

use super::{Cell, normalise, rarity};

/// Vectors with at most this share of non-zero entries stay sparse.
const SPARSE_SHARE: f64 = 0.25;
/// No entry exceeds this many typical lengths, so that one outlier does not swamp a sum.
const LARGEST_ENTRY: f64 = 8.0;

/// How the numbers or vectors of one property become features.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) enum Scaling {
    /// Counts or flags: each position has a weight, and each row a length of 1.
    Counts { rarities: Vec<f32> },
    /// `(x / unit - mean) * factor`. Dividing by the largest magnitude keeps squares finite.
    Linear { unit: f64, means: Vec<f64>, factor: f64, is_centred: bool },
}

impl Scaling {
    pub fn fit(width: usize, cells: &[Cell]) -> Self {
        let (mut counts, mut unit, mut has_negative) = (vec![0; width], f64::MIN_POSITIVE, false);
        for cell in cells {
            cell.for_each_number(|at, value| {
                counts[at] += 1;
                unit = unit.max(value.abs());
                has_negative |= value < 0.0;
            });
        }
        let rows = cells.len() as f64;
        let filled = counts.iter().sum::<usize>() as f64;
        let is_centred = width == 1 || filled > SPARSE_SHARE * rows * width as f64;
        if !is_centred && !has_negative {
            let rarities = counts.iter().map(|&count| rarity(count, cells.len())).collect();
            return Self::Counts { rarities };
        }

        let mut means = vec![0.0; width];
        if is_centred {
            cells.iter().for_each(|cell| cell.for_each_number(|at, x| means[at] += x / unit));
            means.iter_mut().for_each(|mean| *mean /= rows);
        }
        let of_zeros = |(mean, &count): (&f64, &usize)| mean * mean * (rows - count as f64);
        let mut squares: f64 = means.iter().zip(&counts).map(of_zeros).sum();
        for cell in cells {
            cell.for_each_number(|at, value| squares += (value / unit - means[at]).powi(2));
        }
        // A spread as small as the rounding of the mean is a constant, and says nothing.
        let spread = (squares / rows).sqrt();
        let factor = if spread > rows * f64::EPSILON { spread.recip() } else { 0.0 };
        Self::Linear { unit, means, factor, is_centred }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Linear { factor: 0.0, .. })
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Counts { rarities } => rarities.len(),
            Self::Linear { means, .. } => means.len(),
        }
    }

    /// Fills the empty `entries` from a cell of this width.
    pub fn encode(&self, cell: Cell, entries: &mut Vec<(u32, f32)>) {
        match self {
            Self::Counts { rarities } => {
                cell.for_each_number(|at, count| {
                    let weighted = (count as f32 * rarities[at]).clamp(f32::MIN, f32::MAX);
                    entries.push((at as u32, weighted));
                });
                normalise(entries);
            }
            Self::Linear { factor: 0.0, .. } => {}
            Self::Linear { unit, means, factor, is_centred } => {
                let entry = |at: usize, value: f64| {
                    let scaled = (value / unit - means[at]) * factor;
                    (at as u32, scaled.clamp(-LARGEST_ENTRY, LARGEST_ENTRY) as f32)
                };
                if *is_centred {
                    entries.extend((0..means.len()).map(|at| entry(at, 0.0)));
                    cell.for_each_number(|at, value| entries[at] = entry(at, value));
                } else {
                    cell.for_each_number(|at, value| entries.push(entry(at, value)));
                }
                entries.retain(|entry| entry.1 != 0.0);
            }
        }
    }
}
