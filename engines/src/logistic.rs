//! Logistic regression with an L2 penalty, by Newton's method.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use rayon::prelude::*;

use crate::linalg::{self, CHUNK, View, dot, vectorized};
use crate::{Matrix, Monitor, Result};

const MOST_STEPS: usize = 50;
/// Fitting stops when a step promises less than this share of the loss.
const TOLERANCE: f64 = 1e-7;
const MOST_HALVINGS: usize = 20;
/// Next to nothing, but it keeps the bias finite when all labels are the same.
const BIAS_PENALTY: f64 = 1e-3;

/// The model `P(label) = σ(weights · x + bias)`.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Logistic {
    /// One weight for each column.
    pub weights: Vec<f32>,
    /// The log-odds of a row of zeros.
    pub bias: f32,
}

/// The probability with these log-odds.
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

impl Logistic {
    /// Minimises `½ penalty ‖weights‖² + Σ log-loss` over finite rows, each with a label.
    pub fn fit(
        rows: &Matrix,
        labels: &[bool],
        penalty: f64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let problem = Problem { rows, labels, penalty };
        let mut state = problem.evaluate(Self { weights: vec![0.0; rows.columns], bias: 0.0 });
        for _ in 0..MOST_STEPS {
            monitor.check()?;
            let Some(step) = problem.newton_step(&state) else { break };
            let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
            let tries = lengths.map(|length| problem.evaluate(state.model.moved(&step, length)));
            let Some(better) = tries.take(MOST_HALVINGS).find(|next| next.loss < state.loss) else {
                break;
            };
            state = better;
        }
        Ok(state.model)
    }

    fn moved(&self, step: &[f64], length: f64) -> Self {
        let moved = |(value, step): (&f32, &f64)| value - (length * step) as f32;
        let bias = moved((&self.bias, &step[self.weights.len()]));
        Self { weights: self.weights.iter().zip(step).map(moved).collect(), bias }
    }
}

struct Problem<'a> {
    rows: &'a Matrix,
    labels: &'a [bool],
    penalty: f64,
}

/// A model with how it fares.
struct State {
    model: Logistic,
    probabilities: Vec<f32>,
    loss: f64,
}

impl Problem<'_> {
    /// The weights and then the bias, each with its penalty.
    fn penalised(&self, model: &Logistic) -> impl Iterator<Item = (f64, f64)> {
        let weights = model.weights.iter().map(|&weight| (f64::from(weight), self.penalty));
        weights.chain([(f64::from(model.bias), BIAS_PENALTY)])
    }

    fn evaluate(&self, model: Logistic) -> State {
        let outcome = |(row, &label): (usize, &bool)| {
            let product = vectorized!(|simd| dot(simd, &model.weights, self.rows.row(row)));
            let log_odds = f64::from(product + model.bias);
            let against = if label { -log_odds } else { log_odds };
            (sigmoid(log_odds) as f32, against.max(0.0) + (-against.abs()).exp().ln_1p())
        };
        let (probabilities, losses): (Vec<f32>, Vec<f64>) =
            self.labels.par_iter().enumerate().with_min_len(CHUNK).map(outcome).unzip();
        let penalties =
            self.penalised(&model).map(|(value, penalty)| penalty * value * value / 2.0);
        let loss = penalties.chain(losses).sum();
        State { model, probabilities, loss }
    }

    /// What to subtract from the weights and the bias, or `None` at the minimum.
    fn newton_step(&self, state: &State) -> Option<Vec<f64>> {
        // With x = [row, 1], one product Σ x [curvature · x, error]ᵀ is the Hessian and the gradient.
        let size = self.rows.columns + 1;
        let sums = linalg::sum_over_rows(self.rows.rows, size * (size + 1), |rows, sums| {
            let (mut left, mut right) = (Vec::new(), Vec::new());
            for rows in linalg::chunks(rows, CHUNK) {
                left.clear();
                right.clear();
                for row in rows {
                    let (x, p) =
                        (self.rows.row(row).iter().chain(&[1.0]), state.probabilities[row]);
                    left.extend(x.clone());
                    right.extend(x.map(|x| p * (1.0 - p) * x));
                    right.push(p - f32::from(self.labels[row]));
                }
                let (left, right) = (View::new(&left, size), View::new(&right, size + 1));
                linalg::multiply_add(sums, size + 1, left.t(), right);
            }
        });
        let mut hessian = Mat::from_fn(size, size, |row, column| sums[row * (size + 1) + column]);
        let mut gradient = Mat::from_fn(size, 1, |row, _| sums[row * (size + 1) + size]);
        for (at, (value, penalty)) in self.penalised(&state.model).enumerate() {
            // The relative part outweighs the rounding of the sums, which keeps it positive definite.
            hessian[(at, at)] = hessian[(at, at)] * (1.0 + 1e-5) + penalty;
            gradient[(at, 0)] += penalty * value;
        }
        let step = hessian.llt(Side::Lower).ok()?.solve(&gradient);
        let promise: f64 = (0..size).map(|at| step[(at, 0)] * gradient[(at, 0)]).sum();
        (promise > TOLERANCE * state.loss).then(|| step.col_as_slice(0).to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Unwatched;

    #[test]
    fn the_gradient_vanishes_at_the_fit() {
        let values = (0..900).map(|at| (at * at % 17) as f32 / 4.0 - 1.0).collect();
        let rows = Matrix { rows: 300, columns: 3, values };
        let separable: Vec<bool> =
            (0..300).map(|row| rows.row(row)[0] > rows.row(row)[2]).collect();
        let noisy = (0..300).map(|row| separable[row] != (row % 7 == 0)).collect();
        for labels in [separable, noisy, vec![true; 300]] {
            let model = Logistic::fit(&rows, &labels, 2.0, &Unwatched).unwrap();
            let mut gradient: Vec<f32> = model.weights.iter().map(|weight| 2.0 * weight).collect();
            gradient.push(BIAS_PENALTY as f32 * model.bias);
            for (row, &label) in rows.values.chunks(3).zip(&labels) {
                let product: f32 = row.iter().zip(&model.weights).map(|(x, w)| x * w).sum();
                let error = sigmoid(f64::from(product + model.bias)) as f32 - f32::from(label);
                gradient
                    .iter_mut()
                    .zip(row.iter().chain(&[1.0]))
                    .for_each(|(g, x)| *g += error * x);
            }
            assert!(gradient.iter().all(|slope| slope.abs() < 0.05), "{gradient:?}");
        }
    }
}
