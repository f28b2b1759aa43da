//! The normal-inverse-Wishart prior on a cluster's mean and covariance, and what follows from
//! it for a set of points. Points are centred, so the prior mean is 0.

use std::f64::consts::PI;

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, Par, Side};
use libm::lgamma;

use crate::{Error, Matrix, Result};

/// All that matters of a set of points. It adds under union.
#[derive(Clone)]
pub(super) struct Moments {
    pub count: f64,
    sums: Vec<f64>,
    /// Σxxᵀ, row after row.
    products: Vec<f64>,
}

impl Moments {
    /// The moments of some rows.
    pub fn of(points: &Matrix, rows: impl IntoIterator<Item = u32>) -> Self {
        const ROWS_PER_PRODUCT: usize = 128;
        let width = points.columns;
        let mut moments =
            Self { count: 0.0, sums: vec![0.0; width], products: vec![0.0; width * width] };
        let mut block = Vec::with_capacity(ROWS_PER_PRODUCT * width);
        for row in rows {
            block.extend(points.row(row as usize).iter().map(|&value| f64::from(value)));
            if block.len() == ROWS_PER_PRODUCT * width {
                moments.absorb(&mut block);
            }
        }
        moments.absorb(&mut block);
        moments
    }

    fn absorb(&mut self, block: &mut Vec<f64>) {
        let width = self.sums.len();
        for row in block.chunks_exact(width) {
            self.count += 1.0;
            self.sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        let columns = faer::MatRef::from_column_major_slice(block, width, block.len() / width);
        let products = faer::MatMut::from_column_major_slice_mut(&mut self.products, width, width);
        let add = faer::Accum::Add;
        faer::linalg::matmul::matmul(products, add, columns, columns.transpose(), 1.0, Par::Seq);
        block.clear();
    }

    pub fn union(&self, other: &Self) -> Self {
        let add = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a + b).collect();
        Self {
            count: self.count + other.count,
            sums: add(&self.sums, &other.sums),
            products: add(&self.products, &other.products),
        }
    }

    pub fn mean(&self) -> Vec<f32> {
        self.sums.iter().map(|sum| (sum / self.count) as f32).collect()
    }

    /// The summed squared distances of the points from their mean.
    pub fn spread(&self) -> f64 {
        (0..self.sums.len()).map(|at| self.scatter(at, at, self.count)).sum()
    }

    pub fn covariance(&self, row: usize, column: usize) -> f64 {
        self.scatter(row, column, self.count) / self.count
    }

    /// One entry of Σxxᵀ − (Σx)(Σx)ᵀ/`divisor`.
    fn scatter(&self, row: usize, column: usize, divisor: f64) -> f64 {
        self.products[row * self.sums.len() + column] - self.sums[row] * self.sums[column] / divisor
    }
}

/// A Gaussian with a mixing weight, in the form that scores points fastest: twice the negative
/// log of its weighted density is ‖Wx − `centre`‖² + `offset`, up to a shared constant.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Component {
    /// W, the inverse of the covariance's Cholesky factor, row after row.
    pub whitening: Vec<f32>,
    pub centre: Vec<f32>,
    pub offset: f32,
}

/// The prior (0, κ₀, ν₀, Ψ₀) with a Dirichlet process's concentration α.
pub(super) struct Conjugate {
    /// log α.
    pub log_concentration: f64,
    /// κ₀.
    pub mean_strength: f64,
    /// ν₀.
    pub freedom: f64,
    /// Ψ₀.
    pub scatter: Mat<f64>,
    /// What the fit to the points counts for against the cost of more clusters.
    pub fit_weight: f64,
}

impl Conjugate {
    /// A cluster's term in the log posterior of a partition: log α + log Γ(n) + log f(X).
    /// A split or merge changes the sum of these by its log Hastings ratio.
    pub fn score(&self, moments: &Moments) -> Result<f64> {
        let fit = self.log_marginal(moments)?;
        Ok(self.log_concentration + lgamma(moments.count) + self.fit_weight * fit)
    }

    /// log f(X): the likelihood of the points with mean and covariance integrated out.
    fn log_marginal(&self, moments: &Moments) -> Result<f64> {
        let (width, count) = (self.scatter.nrows(), moments.count);
        let normaliser = |freedom: f64, strength: f64, factor: Mat<f64>| {
            let gamma: f64 = (0..width).map(|j| lgamma((freedom - j as f64) / 2.0)).sum();
            gamma - freedom / 2.0 * log_determinant(&factor) - width as f64 / 2.0 * strength.ln()
        };
        let before = normaliser(self.freedom, self.mean_strength, cholesky(&self.scatter)?);
        let after =
            normaliser(self.freedom + count, self.mean_strength + count, self.factor(moments)?);
        Ok(after - before - count * width as f64 / 2.0 * PI.ln())
    }

    /// The most probable Gaussian for a cluster, weighted by its size.
    pub fn component(&self, moments: &Moments) -> Result<Component> {
        let width = self.scatter.nrows();
        let divisor = self.freedom + moments.count + width as f64 + 2.0;
        let factor = self.factor(moments)? / divisor.sqrt();
        let mut inverse = Mat::<f64>::identity(width, width);
        solve_lower_triangular_in_place(factor.as_ref(), inverse.as_mut(), Par::Seq);

        let strength = self.mean_strength + moments.count;
        let whiten_mean = |row| {
            let sum: f64 = (0..width).map(|at| inverse[(row, at)] * moments.sums[at]).sum();
            (sum / strength) as f32
        };
        let entry = |at: usize| inverse[(at / width, at % width)] as f32;
        Ok(Component {
            whitening: (0..width * width).map(entry).collect(),
            centre: (0..width).map(whiten_mean).collect(),
            offset: (log_determinant(&factor) - 2.0 * moments.count.ln() / self.fit_weight) as f32,
        })
    }

    /// The Cholesky factor of Ψₙ, which with a prior mean of 0 is Ψ₀ + Σxxᵀ − (Σx)(Σx)ᵀ/κₙ.
    fn factor(&self, moments: &Moments) -> Result<Mat<f64>> {
        let (width, strength) = (self.scatter.nrows(), self.mean_strength + moments.count);
        let entry =
            |row, column| self.scatter[(row, column)] + moments.scatter(row, column, strength);
        cholesky(&Mat::from_fn(width, width, entry))
    }
}

fn cholesky(matrix: &Mat<f64>) -> Result<Mat<f64>> {
    let failure = |_| Error::Input("the vectors vary too little to fit a mixture to".into());
    Ok(matrix.llt(Side::Lower).map_err(failure)?.L().to_owned())
}

/// The log determinant of the matrix whose Cholesky factor this is.
fn log_determinant(factor: &Mat<f64>) -> f64 {
    (0..factor.nrows()).map(|at| 2.0 * factor[(at, at)].ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit_prior(width: usize) -> Conjugate {
        let (scatter, freedom) = (Mat::identity(width, width), width as f64 + 1.0);
        Conjugate { log_concentration: 0.0, mean_strength: 1.0, freedom, scatter, fit_weight: 1.0 }
    }

    #[test]
    fn marginals_and_the_split_ratio_match_worked_values() {
        let points = Matrix { rows: 4, columns: 1, values: vec![-3.0, -2.0, 2.0, 3.0] };
        let (low, high) = (Moments::of(&points, 0..2), Moments::of(&points, 2..4));
        let (all, prior) = (low.union(&high), unit_prior(1));
        assert!((prior.log_marginal(&all).unwrap() + 12.288542).abs() < 1e-6);
        assert!((prior.log_marginal(&low).unwrap() + 5.163238).abs() < 1e-6);
        let score = |moments| prior.score(moments).unwrap();
        assert!((score(&low) + score(&high) - score(&all) - 0.170306).abs() < 1e-6);
    }

    /// The marginal of one point is a Student t density: here Γ(2)/(Γ(1) 2π) (1 + ‖x‖²/2)⁻².
    #[test]
    fn one_point_in_the_plane_follows_students_t() {
        let point = Matrix { rows: 1, columns: 2, values: vec![1.0, -2.0] };
        let found = unit_prior(2).log_marginal(&Moments::of(&point, 0..1)).unwrap();
        assert!((found + (2.0 * PI * 3.5 * 3.5).ln()).abs() < 1e-9);
    }
}
