//! Room for every point. Nodes with the same neighbours would otherwise hide one another.

use foldhash::HashMap;
use rand::RngExt;

use super::Point;
use crate::random::Generator;
use crate::{Monitor, Result};

/// The share of the map that squares one spacing wide would cover.
const COVER: f32 = 0.16;
/// However few the points, the map is at least this many spacings wide.
const FEWEST_SPACINGS: f32 = 40.0;
/// A point that finds no room looks this much further each time.
const GROWTH: f32 = 1.03;

/// Scales the points, and moves those that crowd, so that no two are nearer than 1.
///
/// Those early in `order` are moved least.
pub(super) fn separate(
    points: &mut [Point],
    order: &[u32],
    mut random: Generator,
    monitor: &dyn Monitor,
) -> Result<()> {
    let [width, height] = [0, 1].map(|at| {
        let places = points.iter().map(|point| point[at]);
        places.clone().fold(0.0, f32::max) - places.fold(0.0, f32::min)
    });
    let area = width * height.max(width / 3.0);
    let spacing = (COVER * area / points.len() as f32).sqrt().min(width / FEWEST_SPACINGS);
    let mut taken = Taken::default();
    for &node in order {
        monitor.check()?;
        let wanted = points[node as usize].map(|x| x / spacing.max(f32::MIN_POSITIVE));
        let (mut place, mut reach) = (wanted, 0.5);
        while !taken.take(place) {
            let (sin, cos) = random.random_range(0.0..std::f32::consts::TAU).sin_cos();
            place = [wanted[0] + reach * cos, wanted[1] + reach * sin];
            reach *= GROWTH;
        }
        points[node as usize] = place;
    }
    Ok(())
}

/// The points so far, by their square of side 2.
#[derive(Default)]
struct Taken(HashMap<[i32; 2], Vec<Point>>);

impl Taken {
    /// Adds the point if it has room.
    fn take(&mut self, [x, y]: Point) -> bool {
        let square = |point: Point| point.map(|x| (x / 2.0).floor() as i32);
        let [left, top] = square([x - 1.0, y - 1.0]);
        let near = [[left, top], [left + 1, top], [left, top + 1], [left + 1, top + 1]];
        let mut others = near.iter().filter_map(|square| self.0.get(square)).flatten();
        let has_room = others.all(|other| (other[0] - x).powi(2) + (other[1] - y).powi(2) >= 1.0);
        if has_room {
            self.0.entry(square([x, y])).or_default().push([x, y]);
        }
        has_room
    }
}
