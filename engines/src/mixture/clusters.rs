//! Hard-assignment EM for a fixed set of clusters.

use rayon::prelude::*;

use super::prior::{Component, Conjugate, Moments};
use crate::grouped::Grouped;
use crate::linalg::vectorized;
use crate::partition::{compact, members};
use crate::points::{self, Cheapest};
use crate::{Matrix, Monitor, Result};

/// Points divided into clusters, none of them empty.
pub(super) struct Clusters {
    pub labels: Vec<u32>,
    pub groups: Grouped<u32>,
    pub moments: Vec<Moments>,
}

impl Clusters {
    /// The clusters that `labels` describes with any ids.
    pub fn new(points: &Matrix, mut labels: Vec<u32>) -> Self {
        let count = compact(&mut labels);
        let groups = members(&labels, count);
        let measure = |cluster| Moments::of(points, groups.group(cluster).iter().copied());
        let moments = (0..count).into_par_iter().map(measure).collect();
        Self { labels, groups, moments }
    }

    pub fn count(&self) -> usize {
        self.moments.len()
    }

    /// The log posterior of the partition, up to a constant.
    pub fn score(&self, prior: &Conjugate) -> Result<f64> {
        self.moments.iter().map(|moments| prior.score(moments)).sum()
    }

    pub fn components(&self, prior: &Conjugate) -> Result<Vec<Component>> {
        self.moments.par_iter().map(|moments| prior.component(moments)).collect()
    }

    /// Reassigns the points until few move. With `keep_all` it stops before a cluster would
    /// empty; otherwise clusters of a single point are given up.
    pub fn settle(
        mut self,
        points: &Matrix,
        prior: &Conjugate,
        keep_all: bool,
        iterations: usize,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        for _ in 0..iterations {
            let may_drop = !keep_all && self.count() < points.rows;
            let kept = self.moments.par_iter().filter(|moments| !may_drop || moments.count > 1.0);
            let components: Result<Vec<_>> = kept.map(|moments| prior.component(moments)).collect();
            let next = Self::new(points, assign(points, &components?, monitor)?);
            if keep_all && next.count() < self.count() {
                break;
            }
            let is_settled = points::is_settled(&self.labels, &next.labels);
            self = next;
            if is_settled {
                break;
            }
        }
        Ok(self)
    }
}

/// The most probable component of each point.
pub(super) fn assign(
    points: &Matrix,
    components: &[Component],
    monitor: &dyn Monitor,
) -> Result<Vec<u32>> {
    // One product whitens a chunk for several components; this many rows of it fit the cache.
    const STACKED_ROWS: usize = 256;
    let width = points.columns;
    let per_stack = STACKED_ROWS.div_ceil(width);
    let stack = |some: &[Component]| some.iter().flat_map(|c| &c.whitening).copied().collect();
    let stacks: Vec<Vec<f32>> = components.chunks(per_stack).map(stack).collect();

    points::map_chunks(points, monitor, |chunk| {
        let rows = chunk.len() / width;
        let (mut cheapest, mut costs) = (Cheapest::new(rows), vec![0.0; rows]);
        for (first, stack) in (0..).step_by(per_stack).zip(&stacks) {
            let whitened = points::products(stack, chunk, width);
            for (cluster, axes) in (first..).zip(whitened.chunks_exact(width * rows)) {
                let component: &Component = &components[cluster];
                costs.fill(0.0);
                vectorized!(|_| {
                    for (along, centre) in axes.chunks_exact(rows).zip(&component.centre) {
                        costs
                            .iter_mut()
                            .zip(along)
                            .for_each(|(cost, x)| *cost += (x - centre).powi(2));
                    }
                    cheapest.offer(cluster, &costs, component.offset);
                });
            }
        }
        cheapest.labels
    })
}
