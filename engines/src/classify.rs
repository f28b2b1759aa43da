//! How well vectors tell classes apart, by multinomial logistic regression.
//!
//! The vectors are centred and scaled by one factor to a typical length of 1, so that the fixed
//! penalty means the same for any embedding.

use std::collections::VecDeque;

use rand::seq::SliceRandom;

use crate::error::within;
use crate::linalg::{self, Affine, CHUNK, exp, rows_of};
use crate::{Error, Matrix, Monitor, Progress, Result, points, random};

/// The loss is `½ PENALTY ‖weights‖² + Σ log-loss`.
const PENALTY: f64 = 0.1;
const MOST_CLASSES: usize = 1000;
const MOST_STEPS: usize = 200;
/// Fitting stops when a step gains less than this share of the loss.
const TOLERANCE: f64 = 1e-6;
const MOST_HALVINGS: usize = 20;
/// The past steps from which L-BFGS estimates the curvature.
const MEMORY: usize = 10;

/// How well predictions agree with the true classes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    /// The share of rows that are right.
    pub accuracy: f64,
    /// The mean F1 of the classes that occur or are predicted.
    pub macro_f1: f64,
}

impl Scores {
    /// Compares one class for each row with another, both numbered from 0.
    pub fn new(predicted: &[u32], truth: &[u32]) -> Self {
        let classes = class_count(predicted).max(class_count(truth));
        let (mut right, mut mentions) = (vec![0.0; classes], vec![0.0; classes]);
        for (&predicted, &truth) in predicted.iter().zip(truth) {
            right[truth as usize] += f64::from(predicted == truth);
            mentions[predicted as usize] += 1.0;
            mentions[truth as usize] += 1.0;
        }
        let mentioned = right.iter().zip(&mentions).filter(|&(_, &mentions)| mentions > 0.0);
        let f1: Vec<f64> = mentioned.map(|(right, mentions)| 2.0 * right / mentions).collect();
        Self {
            accuracy: right.iter().sum::<f64>() / truth.len().max(1) as f64,
            macro_f1: f1.iter().sum::<f64>() / f1.len().max(1) as f64,
        }
    }
}

/// Predicts each row from a classifier that was fitted to the other folds, and scores them all.
///
/// Each class, numbered from 0, is spread evenly over the folds.
pub fn cross_validate(
    rows: &Matrix,
    classes: &[u32],
    folds: usize,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Scores> {
    within("folds", folds, 2..=100)?;
    points::validate(rows)?;
    if rows.rows < folds {
        let message = format!("{folds} folds need as many nodes, and there are {}", rows.rows);
        return Err(Error::Option { name: "folds", message });
    }
    let mut order: Vec<usize> = (0..rows.rows).collect();
    order.shuffle(&mut random::stream(seed, &[]));
    order.sort_by_key(|&row| classes[row]);
    let mut predicted = vec![0; rows.rows];
    for fold in 0..folds {
        let (done, total) = (fold as u64, folds as u64);
        monitor.report(Progress { phase: "classifying", done, total, loss: None });
        let [training, held_out] = [false, true].map(|is_held_out| {
            let places = (0..order.len()).filter(|place| (place % folds == fold) == is_held_out);
            places.map(|place| order[place]).collect::<Vec<_>>()
        });
        let select = |some: &[usize]| points::select(rows, some.iter().copied());
        let known: Vec<u32> = training.iter().map(|&row| classes[row]).collect();
        let classifier = Classifier::fit(&select(&training), &known, monitor)?;
        let found = classifier.predict(&select(&held_out), monitor)?;
        held_out.iter().zip(found).for_each(|(&row, class)| predicted[row] = class);
    }
    Ok(Scores::new(&predicted, classes))
}

/// A fitted linear classifier.
#[derive(Clone, Debug)]
pub struct Classifier {
    mean: Vec<f32>,
    scale: f32,
    classes: usize,
    /// A row per column of the input, then the biases.
    map: Vec<f32>,
}

impl Classifier {
    /// Fits to finite rows, each with a class numbered from 0.
    pub fn fit(rows: &Matrix, classes: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        let count = class_count(classes).max(1);
        if count > MOST_CLASSES {
            let message = format!("there can be at most {MOST_CLASSES} classes, not {count}");
            return Err(Error::Option { name: "truth", message });
        }
        let mean = points::mean(rows, 0..rows.rows);
        let mut values = points::centred(&rows.values, &mean);
        let energy: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
        let scale = (energy / rows.rows.max(1) as f64).sqrt().max(1e-30).recip() as f32;
        values.iter_mut().for_each(|value| *value *= scale);
        let rows = Matrix { values, ..*rows };
        let map = minimise((rows.columns + 1) * count, monitor, |map| loss(&rows, classes, map))?;
        Ok(Self { mean, scale, classes: count, map: narrow(&map) })
    }

    /// The likeliest class of each row.
    pub fn predict(&self, rows: &Matrix, monitor: &dyn Monitor) -> Result<Vec<u32>> {
        points::map_chunks(rows, monitor, |chunk| {
            let mut input = points::centred(chunk, &self.mean);
            input.iter_mut().for_each(|value| *value *= self.scale);
            let mut scores = vec![0.0; input.len() / rows.columns * self.classes];
            Affine::new(&self.map, self.classes).apply(&input, &mut scores);
            let best =
                |scores: &[f32]| (0..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1)).map(|a| a.0);
            scores.chunks_exact(self.classes).filter_map(best).collect()
        })
    }
}

fn class_count(classes: &[u32]) -> usize {
    classes.iter().max().map_or(0, |&last| last as usize + 1)
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// The penalised loss of a map, and its gradient.
fn loss(rows: &Matrix, classes: &[u32], map: &[f64]) -> (f64, Vec<f64>) {
    let (narrowed, count) = (narrow(map), map.len() / (rows.columns + 1));
    let affine = Affine::new(&narrowed, count);
    let mut gradient = linalg::sum_over_rows(rows.rows, map.len() + 1, |range, sums| {
        let (mut errors, mut loss) = (Vec::new(), 0.0);
        for range in linalg::chunks(range, CHUNK) {
            let input = rows_of(&rows.values, &range, rows.columns);
            errors.resize(range.len() * count, 0.0);
            affine.apply(input, &mut errors);
            for (scores, &class) in errors.chunks_exact_mut(count).zip(&classes[range]) {
                let largest = scores.iter().copied().fold(f32::MIN, f32::max);
                let shortfall = largest - scores[class as usize];
                scores.iter_mut().for_each(|score| *score = exp(*score - largest));
                let total: f32 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= total);
                scores[class as usize] -= 1.0;
                loss += f64::from(shortfall + total.ln());
            }
            affine.add_gradient(input, &errors, &mut sums[..map.len()]);
        }
        sums[map.len()] = loss as f32;
    });
    let (loss, weights) = (gradient.pop().unwrap_or(0.0), &map[..map.len() - count]);
    add(&mut gradient, PENALTY, weights);
    (loss + PENALTY * inner(weights, weights) / 2.0, gradient)
}

fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], scale: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// The minimum of a convex function, by L-BFGS from the origin.
fn minimise(
    length: usize,
    monitor: &dyn Monitor,
    evaluate: impl Fn(&[f64]) -> (f64, Vec<f64>),
) -> Result<Vec<f64>> {
    let mut point = vec![0.0; length];
    let (mut value, mut gradient) = evaluate(&point);
    let mut history = VecDeque::new();
    for _ in 0..MOST_STEPS {
        monitor.check()?;
        let step = newton_step(&gradient, &history);
        let promise = inner(&step, &gradient);
        let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
        let better = lengths.take(MOST_HALVINGS).find_map(|length| {
            let mut next = point.clone();
            add(&mut next, -length, &step);
            let (next_value, slope) = evaluate(&next);
            (next_value < value - 1e-4 * length * promise).then_some((next, next_value, slope))
        });
        let Some((next, next_value, slope)) = better else { break };
        let gain = value - next_value;
        let [mut moved, mut bent] = [next.clone(), slope.clone()];
        add(&mut moved, -1.0, &point);
        add(&mut bent, -1.0, &gradient);
        if inner(&moved, &bent) > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front([moved, bent]);
        }
        (point, value, gradient) = (next, next_value, slope);
        if gain < TOLERANCE * value {
            break;
        }
    }
    Ok(point)
}

/// The gradient times the inverse Hessian that the changes in point and gradient imply, latest first.
fn newton_step(gradient: &[f64], history: &VecDeque<[Vec<f64>; 2]>) -> Vec<f64> {
    let (mut step, mut shares) = (gradient.to_vec(), Vec::new());
    for [moved, bent] in history {
        let share = inner(moved, &step) / inner(moved, bent);
        add(&mut step, -share, bent);
        shares.push(share);
    }
    let scale = match history.front() {
        Some([moved, bent]) => inner(moved, bent) / inner(bent, bent),
        None => inner(gradient, gradient).sqrt().max(1.0).recip(),
    };
    step.iter_mut().for_each(|value| *value *= scale);
    for ([moved, bent], share) in history.iter().zip(shares).rev() {
        let correction = share - inner(bent, &step) / inner(moved, bent);
        add(&mut step, correction, moved);
    }
    step
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Unwatched;

    /// Rows of 5 random numbers, to which `signal` is added at the place of their class.
    fn noisy(signal: f32) -> (Matrix, Vec<u32>) {
        let mut generator = random::stream(0, &[]);
        let classes: Vec<u32> = (0..900).map(|row| row % 3).collect();
        let mut rows = Matrix::zeros(900, 5);
        rows.values.fill_with(|| generator.random());
        (0..900).for_each(|row| rows.row_mut(row)[row % 3] += signal);
        (rows, classes)
    }

    #[test]
    fn the_gradient_is_the_slope_of_the_loss_and_vanishes_at_the_fit() {
        let (rows, classes) = noisy(0.4);
        let start: Vec<f64> = (0..18).map(|at| f64::from(at % 5) / 4.0).collect();
        for (at, slope) in loss(&rows, &classes, &start).1.into_iter().enumerate() {
            let [above, below] = [0.01, -0.01].map(|shift| {
                let mut map = start.clone();
                map[at] += shift;
                loss(&rows, &classes, &map).0
            });
            assert!(((above - below) / 0.02 - slope).abs() < 0.05);
        }
        let map = minimise(18, &Unwatched, |map| loss(&rows, &classes, map)).unwrap();
        assert!(loss(&rows, &classes, &map).1.iter().all(|slope| slope.abs() < 0.3));
    }

    #[test]
    fn only_a_signal_beats_chance_at_any_scale() {
        for scale in [1e-6, 1.0, 1e6] {
            let accuracy = |signal| {
                let (mut rows, classes) = noisy(signal);
                rows.values.iter_mut().for_each(|value| *value *= scale);
                cross_validate(&rows, &classes, 3, 0, &Unwatched).unwrap().accuracy
            };
            assert!(accuracy(0.0) < 0.4 && accuracy(1.5) == 1.0);
        }
    }

    #[test]
    fn macro_f1_weighs_classes_alike() {
        let scores = Scores::new(&[0, 0, 0, 0], &[0, 0, 0, 2]);
        assert_eq!(scores, Scores { accuracy: 0.75, macro_f1: 3.0 / 7.0 });
    }
}
