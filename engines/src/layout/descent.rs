//! Gradient descent on t-SNE's objective.
//!
//! Each point gathers its own forces from the places of the round before, so the order of the work
//! does not matter.

use rayon::prelude::*;

use super::Point;
use super::repulsion::Tree;
use crate::linalg::CHUNK;
use crate::{Adjacency, Monitor, Progress, Result};

const ROUNDS: u64 = 250;
/// Attraction starts this many times stronger than it ends, while the coarse order settles.
const HEAD_START: f32 = 4.0;
/// This share of the outward push is cancelled, so that small components stay near the rest.
const GRAVITY: f32 = 0.25;
const MOMENTUM: f32 = 0.8;
/// The furthest that a point moves in a round.
const LONGEST_STEP: f32 = 3.0;
/// Points move little in a round, so the tree's division serves for several.
const ROUNDS_PER_DIVISION: u64 = 5;

/// How one point is moving.
#[derive(Clone, Copy)]
struct Motion {
    velocity: Point,
    /// Grows along an axis while the force keeps its sign (Jacobs, 1988).
    gain: Point,
    /// Hubs are pulled by many, and would overshoot with a full step.
    inertia: f32,
}

pub(super) fn descend(
    affinities: &Adjacency,
    points: &mut [Point],
    phase: &'static str,
    monitor: &dyn Monitor,
) -> Result<()> {
    if points.len() < 2 {
        return Ok(());
    }
    let at_rest = |node| {
        let inertia = (affinities.strength(node) as f32).max(1.0);
        Motion { velocity: [0.0; 2], gain: [1.0; 2], inertia }
    };
    let mut motions: Vec<Motion> = (0..points.len() as u32).map(at_rest).collect();
    // Without extra attraction a large map is an even disc. With it a small one is a few specks.
    let last_exaggeration = (points.len() as f32 / 100.0).powf(0.2).max(1.0);
    let mut tree = Tree::new(points.len());
    for round in 0..ROUNDS {
        monitor.check()?;
        monitor.report(Progress { phase, done: round, total: ROUNDS, loss: None });
        if round % ROUNDS_PER_DIVISION == 0 {
            tree.divide(points);
        }
        let pushes = tree.pushes(points);
        let eased = (2.0 * round as f32 / ROUNDS as f32).min(1.0);
        let exaggeration = last_exaggeration * HEAD_START.powf(1.0 - eased);
        let gravity = GRAVITY * expansion(points, &pushes);

        let places = &*points;
        motions.par_iter_mut().enumerate().with_min_len(CHUNK).for_each(|(node, motion)| {
            let (place, push) = (places[node], pushes[node]);
            let pull = pull(affinities, places, node as u32);
            motion.follow(
                [0, 1].map(|at| pull[at] + (push[at] - gravity * place[at]) / exaggeration),
            );
        });
        for (point, Motion { velocity, .. }) in points.iter_mut().zip(&motions) {
            *point = [point[0] + velocity[0], point[1] + velocity[1]];
        }
    }
    monitor.report(Progress { phase, done: ROUNDS, total: ROUNDS, loss: None });
    Ok(())
}

fn pull(affinities: &Adjacency, points: &[Point], node: u32) -> Point {
    let [x, y] = points[node as usize];
    affinities.edges(node).fold([0.0; 2], |sum, (other, affinity)| {
        let (dx, dy) = (points[other as usize][0] - x, points[other as usize][1] - y);
        let strength = affinity / (1.0 + dx * dx + dy * dy);
        [sum[0] + strength * dx, sum[1] + strength * dy]
    })
}

/// The outward push for each unit of distance from the origin, on average.
fn expansion(points: &[Point], pushes: &[Point]) -> f32 {
    let dot = |a: &[Point], b: &[Point]| -> f64 {
        a.iter().zip(b).map(|(a, b)| f64::from(a[0] * b[0] + a[1] * b[1])).sum()
    };
    (dot(points, pushes) / dot(points, points).max(f64::MIN_POSITIVE)).max(0.0) as f32
}

impl Motion {
    fn follow(&mut self, force: Point) {
        for ((velocity, gain), force) in self.velocity.iter_mut().zip(&mut self.gain).zip(force) {
            *gain = if force * *velocity > 0.0 { *gain + 0.2 } else { (*gain * 0.8).max(0.01) };
            *velocity = MOMENTUM * *velocity + *gain * force / self.inertia;
        }
        let length = (self.velocity[0].powi(2) + self.velocity[1].powi(2)).sqrt();
        if length > LONGEST_STEP {
            self.velocity = self.velocity.map(|x| x * LONGEST_STEP / length);
        }
    }
}
