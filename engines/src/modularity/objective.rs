//! The gain arithmetic that every search for communities shares.
//!
//! A set of nodes is summarised by sums that add under union. Joining two disjoint sets gains
//! the weight of the edges between them plus their *affinity*, which is bilinear in their sums.
//! So one form gives every gain, for single nodes and collapsed ones alike. Gains are in units
//! of edge weight: divide by the total weight for the change in the objective.

/// A quality function over communities, whose gains follow from running sums.
pub trait Objective: Sync {
    /// What is kept of a set of nodes.
    type Sums: Sums;

    /// Whether no affinity is ever positive, so that a join gains at most its edges' weight.
    const ONLY_REPELS: bool = false;

    /// What joining two sets gains, apart from the edges between them.
    fn affinity(&self, first: &Self::Sums, second: &Self::Sums) -> f64;

    /// What `part` gains by joining `other`, to which it has edges of weight `link`.
    #[inline]
    fn joining(&self, part: &Self::Sums, other: &Self::Sums, link: f64) -> f64 {
        link + self.affinity(part, other)
    }

    /// What `part` would lose by leaving `whole`, which includes it and to whose rest it has
    /// edges of weight `link`. A move gains [`joining`](Self::joining) less this.
    #[inline]
    fn staying(&self, part: &Self::Sums, whole: &Self::Sums, link: f64) -> f64 {
        self.joining(part, whole, link) - self.affinity(part, part)
    }

    /// The objective of whole communities with edges of weight `inner` inside them.
    fn value(&self, communities: &[Self::Sums], inner: f64) -> f64 {
        inner + communities.iter().map(|sums| self.affinity(sums, sums)).sum::<f64>() / 2.0
    }
}

/// A summary of a set of nodes that adds under union. The default is that of no nodes.
pub trait Sums: Clone + Default + Send + Sync {
    /// Takes in a disjoint set.
    fn add(&mut self, other: &Self);

    /// Takes out a subset.
    fn remove(&mut self, other: &Self);

    /// How many numbers it holds, which is what comparing it costs.
    fn size(&self) -> usize {
        1
    }
}

/// A summed degree.
impl Sums for f64 {
    #[inline]
    fn add(&mut self, other: &Self) {
        *self += other;
    }

    #[inline]
    fn remove(&mut self, other: &Self) {
        *self -= other;
    }
}

/// The weight inside communities, less what chance would put there. Its sums are degrees.
#[derive(Clone, Copy, Debug)]
pub struct Modularity {
    weight_per_degree_pair: f64,
}

impl Modularity {
    /// The objective on a graph whose edges weigh `total_weight` together.
    pub fn new(total_weight: f64, resolution: f64) -> Self {
        let expected = if total_weight > 0.0 { resolution / (2.0 * total_weight) } else { 0.0 };
        Self { weight_per_degree_pair: expected }
    }
}

impl Objective for Modularity {
    type Sums = f64;

    const ONLY_REPELS: bool = true;

    #[inline]
    fn affinity(&self, first: &f64, second: &f64) -> f64 {
        -self.weight_per_degree_pair * first * second
    }
}
