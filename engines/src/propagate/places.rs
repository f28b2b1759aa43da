//! Each node's place in the graph: its row of the leading eigenvectors.

use super::Smoother;
use crate::linalg::leading_eigenvectors;
use crate::{Adjacency, Matrix, Monitor, Result};

const POWER: usize = 4;
const ITERATIONS: usize = 6;
/// An eigenvalue below this says too little of a node's neighbours to be divided by.
const LEAST_EIGENVALUE: f32 = 1e-3;

/// The leading eigenvectors of the damped adjacency, each times its eigenvalue if that is positive.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Places {
    /// A row per node of the fitted graph, at most 1 long.
    rows: Matrix,
    eigenvalues: Vec<f32>,
}

impl Places {
    pub fn fit(
        adjacency: &Adjacency,
        count: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        if count == 0 || adjacency.entry_count() == 0 {
            return Ok(Self::default());
        }
        let (nodes, smoother) = (adjacency.node_count(), Smoother::new(adjacency, 1.0));
        let apply = |basis: &Matrix| smoother.repeat(basis.clone(), POWER, monitor);
        let (powers, mut rows) = leading_eigenvectors(nodes, count, ITERATIONS, seed, apply)?;
        let eigenvalue = |power: &f64| 2.0 * power.max(0.0).powf(1.0 / POWER as f64) - 1.0;
        let eigenvalues: Vec<f32> =
            powers.iter().map(|it| eigenvalue(it).max(0.0) as f32).collect();

        // A short row belongs to a node that these eigenvectors hardly reach. It is mostly noise,
        // so only the rows above the typical length are brought to length 1.
        let typical = length(&eigenvalues) / (nodes as f32).sqrt();
        for node in 0..nodes {
            let row = rows.row_mut(node);
            row.iter_mut().zip(&eigenvalues).for_each(|(value, scale)| *value *= scale);
            let divisor = length(row).max(typical).max(f32::MIN_POSITIVE);
            let is_linked = adjacency.degree(node as u32) > 0;
            row.iter_mut()
                .for_each(|value| *value = if is_linked { *value / divisor } else { 0.0 });
        }
        Ok(Self { rows, eigenvalues })
    }

    pub fn width(&self) -> usize {
        self.rows.columns
    }

    /// Fills `place`, which holds zeros. `seen` gives a node's index in the fitted graph.
    ///
    /// A node that had no place there gets the one that the eigenvectors' equation gives it
    /// (Nyström's extension): the mean of its neighbours' places over the eigenvalues. The plain
    /// mean would be blurred beside the fitted places.
    pub fn write(
        &self,
        node: u32,
        adjacency: &Adjacency,
        seen: impl Fn(u32) -> Option<u32>,
        place: &mut [f32],
    ) {
        let fitted = |node| {
            let index = seen(node).map(|it| it as usize).filter(|&index| index < self.rows.rows)?;
            Some(self.rows.row(index)).filter(|row| row.iter().any(|&value| value != 0.0))
        };
        if let Some(row) = fitted(node) {
            return place.copy_from_slice(row);
        }
        let known = adjacency.edges(node).filter_map(|(it, weight)| Some((fitted(it)?, weight)));
        let total: f32 = known.clone().map(|(_, weight)| weight).sum();
        let mut mean_length = 0.0;
        for (row, weight) in known.filter(|&(_, weight)| weight > 0.0) {
            mean_length += weight / total * length(row);
            place.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight / total * value);
        }
        for (value, eigenvalue) in place.iter_mut().zip(&self.eigenvalues) {
            *value /= eigenvalue.max(LEAST_EIGENVALUE);
        }
        let scale = mean_length / length(place).max(f32::EPSILON);
        place.iter_mut().for_each(|value| *value *= scale);
    }
}

fn length(row: &[f32]) -> f32 {
    row.iter().map(|value| value * value).sum::<f32>().sqrt()
}
