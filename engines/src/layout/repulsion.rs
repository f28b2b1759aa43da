//! The push of all points on each, by Barnes and Hut's method: a distant cell acts as one body.
//!
//! Cells are halved at the median, so the tree is balanced however the points crowd. All points of
//! a leaf share one walk of the tree, and are the lanes of the vectors that add up its bodies.

use std::ops::Range;

use rayon::prelude::*;

use super::Point;
use crate::linalg::vectorized;

/// The most points in a leaf.
const LANES: usize = 32;
/// A cell acts as one body if its diagonal is below this share of its distance.
const OPENING: f32 = 0.9;
/// Less work than this is not worth another thread.
const LEAVES_PER_TASK: usize = 16;

/// A complete binary tree: cell 1 is the root, and cell `c` has the halves `2c` and `2c + 1`.
pub(super) struct Tree {
    /// The points, leaf after leaf.
    order: Vec<u32>,
    /// A power of two.
    leaves: usize,
}

#[derive(Clone, Copy, Default)]
struct Body {
    place: Point,
    mass: f32,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    low: Point,
    high: Point,
    body: Body,
}

/// The sums for each point of a leaf.
#[derive(Default)]
struct Sums {
    x: [f32; LANES],
    y: [f32; LANES],
    similarity: [f32; LANES],
}

impl Tree {
    /// A tree for at least one point.
    pub fn new(points: usize) -> Self {
        let leaves = points.div_ceil(LANES).next_power_of_two();
        Self { order: (0..points as u32).collect(), leaves }
    }

    /// Sorts the points into leaves anew.
    pub fn divide(&mut self, points: &[Point]) {
        let mut placed: Vec<_> = self.order.iter().map(|&it| (points[it as usize], it)).collect();
        self.halve(&mut placed, 0..self.leaves);
        self.order = placed.into_iter().map(|(_, point)| point).collect();
    }

    fn halve(&self, placed: &mut [(Point, u32)], leaves: Range<usize>) {
        if leaves.len() == 1 {
            return;
        }
        let [width, height] = Cell::of(placed.iter().map(|it| it.0)).size();
        let (axis, middle) = (usize::from(height > width), leaves.start.midpoint(leaves.end));
        let at = self.start(middle) - self.start(leaves.start);
        placed.select_nth_unstable_by(at, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        let (first, second) = placed.split_at_mut(at);
        let mut first = || self.halve(first, leaves.start..middle);
        let mut second = || self.halve(second, middle..leaves.end);
        if leaves.len() > LEAVES_PER_TASK {
            rayon::join(first, second)
        } else {
            (first(), second())
        };
    }

    fn start(&self, leaf: usize) -> usize {
        leaf * self.order.len() / self.leaves
    }

    fn members(&self, leaf: usize) -> Range<usize> {
        self.start(leaf)..self.start(leaf + 1)
    }

    /// The repulsive part of t-SNE's gradient, for affinities that add up to 1 for each point.
    pub fn pushes(&self, points: &[Point]) -> Vec<Point> {
        let placed: Vec<Point> = self.order.iter().map(|&point| points[point as usize]).collect();
        let mut cells = vec![Cell::default(); self.leaves];
        let members = |leaf| &placed[self.members(leaf)];
        cells.extend((0..self.leaves).map(|leaf| Cell::of(members(leaf).iter().copied())));
        for cell in (1..self.leaves).rev() {
            cells[cell] = cells[2 * cell].join(cells[2 * cell + 1]);
        }

        let leaves = (0..self.leaves).into_par_iter().with_min_len(LEAVES_PER_TASK);
        let sums = leaves.map_init(Vec::new, |bodies, leaf| {
            bodies.clear();
            self.gather(&cells, &placed, &cells[self.leaves + leaf], 1, bodies);
            vectorized!(|_| Sums::of(members(leaf), bodies))
        });
        let sums: Vec<Sums> = sums.collect();

        let (mut pushes, mut total) = (vec![[0.0; 2]; points.len()], 0.0);
        for (leaf, sums) in sums.iter().enumerate() {
            for (lane, &point) in self.order[self.members(leaf)].iter().enumerate() {
                pushes[point as usize] = [sums.x[lane], sums.y[lane]];
                // Each point has counted itself. That keeps the total from vanishing as a few
                // points drift apart, and among many it is lost in the rest.
                total += f64::from(sums.similarity[lane]);
            }
        }
        let scale = (points.len() as f64 / total) as f32;
        pushes.as_flattened_mut().iter_mut().for_each(|push| *push *= scale);
        pushes
    }

    /// Lists what stands for the points of `cell`, as seen from `leaf`.
    fn gather(
        &self,
        cells: &[Cell],
        placed: &[Point],
        leaf: &Cell,
        cell: usize,
        bodies: &mut Vec<Body>,
    ) {
        let body = cells[cell].body;
        let gap = [0, 1]
            .map(|at| (leaf.low[at] - body.place[at]).max(body.place[at] - leaf.high[at]).max(0.0));
        // Within a distance of about 1 the force is smooth.
        if square(cells[cell].size()) < OPENING * OPENING * (square(gap) + 0.1) {
            bodies.push(body);
        } else if cell >= self.leaves {
            let members = placed[self.members(cell - self.leaves)].iter();
            bodies.extend(members.map(|&place| Body { place, mass: 1.0 }));
        } else {
            self.gather(cells, placed, leaf, 2 * cell, bodies);
            self.gather(cells, placed, leaf, 2 * cell + 1, bodies);
        }
    }
}

fn square([x, y]: Point) -> f32 {
    x * x + y * y
}

impl Cell {
    fn of(points: impl Iterator<Item = Point>) -> Self {
        let (mut low, mut high) = ([f32::MAX; 2], [f32::MIN; 2]);
        let (mut sum, mut mass) = ([0.0; 2], 0.0);
        for point in points {
            low = [0, 1].map(|at| low[at].min(point[at]));
            high = [0, 1].map(|at| high[at].max(point[at]));
            sum = [0, 1].map(|at| sum[at] + point[at]);
            mass += 1.0;
        }
        Self { low, high, body: Body { place: sum.map(|sum| sum / mass), mass } }
    }

    fn join(self, other: Self) -> Self {
        let (a, b, mass) = (self.body, other.body, self.body.mass + other.body.mass);
        let place = [0, 1].map(|at| (a.place[at] * a.mass + b.place[at] * b.mass) / mass);
        Self {
            low: [0, 1].map(|at| self.low[at].min(other.low[at])),
            high: [0, 1].map(|at| self.high[at].max(other.high[at])),
            body: Body { place, mass },
        }
    }

    fn size(&self) -> Point {
        [self.high[0] - self.low[0], self.high[1] - self.low[1]]
    }
}

impl Sums {
    #[inline(always)]
    fn of(points: &[Point], bodies: &[Body]) -> Self {
        let (mut xs, mut ys, mut sums) = ([0.0; LANES], [0.0; LANES], Self::default());
        for (lane, point) in points.iter().enumerate() {
            [xs[lane], ys[lane]] = *point;
        }
        for &Body { place: [x, y], mass } in bodies {
            for lane in 0..LANES {
                let (dx, dy) = (xs[lane] - x, ys[lane] - y);
                let similarity = 1.0 / (1.0 + dx * dx + dy * dy);
                let weighted = mass * similarity;
                sums.similarity[lane] += weighted;
                sums.x[lane] += weighted * similarity * dx;
                sums.y[lane] += weighted * similarity * dy;
            }
        }
        sums
    }
}
