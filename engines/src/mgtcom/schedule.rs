//! How long training goes on.

use super::Preset;
use super::trainer::Trainer;
use crate::{Monitor, Progress, Result};

/// Left to itself, the tuned model stops after this many steps, or once the last `WINDOW` steps
/// have brought less than `LEAST_GAIN` of the whole fall in the loss.
const MOST_STEPS: usize = 60;
const WINDOW: usize = 10;
const LEAST_GAIN: f32 = 0.02;

/// The paper trains for this many epochs, and slows down when more than `PATIENCE` in a row bring
/// no lower loss.
const PAPER_EPOCHS: usize = 50;
const PATIENCE: usize = 3;
const SLOWING: f64 = 0.2;
const LEAST_RATE: f64 = 1e-6;

/// Trains before any clustering, and returns the last loss.
pub(super) fn pretrain(trainer: &mut Trainer, monitor: &dyn Monitor) -> Result<f32> {
    let (is_paper, batches) = (trainer.options.preset == Preset::Paper, trainer.steps_per_epoch());
    let epochs = trainer.options.epochs.or(is_paper.then_some(PAPER_EPOCHS));
    let most_steps = epochs.map_or(MOST_STEPS, |epochs| epochs * batches);
    let (mut losses, mut lowest, mut stalled) = (Vec::new(), f32::INFINITY, 0);
    while losses.len() < most_steps && !trainer.tasks.is_empty() {
        let loss = trainer.step(monitor)?;
        losses.push(loss);
        let (done, total) = (losses.len() as u64, most_steps as u64);
        monitor.report(Progress { phase: "training", done, total, loss: Some(loss) });
        if epochs.is_none() && has_settled(&losses) {
            break;
        }
        if is_paper && losses.len().is_multiple_of(batches) {
            let of_epoch: f32 = losses[losses.len() - batches..].iter().sum();
            (lowest, stalled) =
                if of_epoch < lowest { (of_epoch, 0) } else { (lowest, stalled + 1) };
            if stalled > PATIENCE {
                trainer.slow_down(SLOWING, LEAST_RATE);
                stalled = 0;
            }
        }
    }
    Ok(losses.last().copied().unwrap_or(0.0))
}

/// The steps between two fits of the mixture.
pub(super) fn steps_between_fits(trainer: &Trainer) -> usize {
    match trainer.options.preset {
        Preset::Tuned => WINDOW,
        Preset::Paper => trainer.steps_per_epoch(),
    }
}

/// Much of the loss can never go, so a gain is compared with the gain so far, not with the loss.
fn has_settled(losses: &[f32]) -> bool {
    let mean = |window: &[f32]| window.iter().sum::<f32>() / WINDOW as f32;
    let mut means = losses.rchunks_exact(WINDOW).map(mean);
    let (Some(last), Some(before)) = (means.next(), means.next()) else { return false };
    before - last <= LEAST_GAIN * (losses[0] - last).max(0.0)
}
