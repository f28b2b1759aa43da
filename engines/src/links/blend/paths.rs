//! The paths of two and three hops between a node and others.
//!
//! Sums are of whole numbers, so they are the same from either end.

use foldhash::HashMap;

use super::super::patched::{Lists, Rows};

/// A path of three hops does not count if it passes a node with more neighbours than this.
pub(super) const HUB: usize = 1024;
const UNIT: f32 = (1 << 20) as f32;
/// A binary search costs about as much as this many steps along a list.
const SEARCH_COST: usize = 8;

/// What a path counts for if it passes a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Toll {
    /// 1 / degree.
    share: u32,
    /// 1 / √degree.
    root: u32,
    /// 1 / ln(1 + degree).
    log: u32,
}

impl Toll {
    pub fn new(degree: usize) -> Self {
        let degree = degree.max(1) as f32;
        let [share, root, log] = [degree, degree.sqrt(), degree.ln_1p()].map(|x| (UNIT / x) as u32);
        Self { share, root, log }
    }

    fn is_hub(self) -> bool {
        self.share < UNIT as u32 / HUB as u32
    }
}

/// The paths between two nodes.
#[derive(Default)]
pub(super) struct Paths {
    pub common: f32,
    pub adamic_adar: f32,
    /// The common neighbours, each divided by its degree.
    pub allocation: f32,
    /// The same, each times the strength of its two edges...
    pub strong: f32,
    /// ...and each times how recent they are.
    pub recent: f32,
    /// The paths of three hops, each divided by the degrees on its way...
    pub far_allocation: f32,
    /// ...or by their roots.
    pub far: f32,
}

/// How a node is reached from the centre.
#[derive(Clone, Copy, Default)]
struct Reach {
    /// One more than its place among the centre's neighbours, or 0.
    place: u32,
    /// The tolls of the paths of two hops.
    share: u64,
    root: u64,
}

/// Everything within two hops of a centre.
pub(super) struct Surroundings<'a> {
    adjacency: &'a Lists,
    recency: Option<&'a Lists>,
    tolls: &'a Rows<Toll>,
    centre: u32,
    reached: HashMap<u32, Reach>,
}

impl<'a> Surroundings<'a> {
    /// `recency` has the lists of `adjacency`, with other weights.
    pub fn new(
        adjacency: &'a Lists,
        recency: Option<&'a Lists>,
        tolls: &'a Rows<Toll>,
        centre: u32,
    ) -> Self {
        let neighbours = adjacency.neighbours(centre);
        let passed = neighbours.iter().filter(|&&node| !tolls.get(node).is_hub());
        let size: usize = passed.clone().map(|&node| adjacency.degree(node)).sum();
        let mut reached = HashMap::<u32, Reach>::default();
        reached.reserve((size + neighbours.len()).min(adjacency.node_count()));
        let own = |(place, &node)| (node, Reach { place, ..Reach::default() });
        reached.extend((1..).zip(neighbours).map(own));
        for &node in passed {
            let toll = tolls.get(node);
            for &next in adjacency.neighbours(node) {
                let reach = reached.entry(next).or_default();
                reach.share += u64::from(toll.share);
                reach.root += u64::from(toll.root);
            }
        }
        Self { adjacency, recency, tolls, centre, reached }
    }

    pub fn paths_to(&self, other: u32) -> Paths {
        let (mut near, mut far) = ([0u64; 5], [0u128; 2]);
        let weights = |lists: &'a Lists| [self.centre, other].map(|node| lists.weights(node));
        let (strengths, recencies) =
            (weights(self.adjacency), self.recency.map_or([None; 2], weights));
        let mut visit = |at: usize, node: u32, reach: &Reach| {
            let toll = self.tolls.get(node);
            if let Some(place) = (reach.place as usize).checked_sub(1) {
                let weighed = |[own, other]: [Option<&[f32]>; 2]| {
                    let product = own.map_or(1.0, |it| it[place]) * other.map_or(1.0, |it| it[at]);
                    u64::from((product.sqrt() * toll.share as f32) as u32)
                };
                let terms =
                    [1, toll.log.into(), toll.share.into(), weighed(strengths), weighed(recencies)];
                near.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            if !toll.is_hub() {
                far[0] += u128::from(reach.share) * u128::from(toll.share);
                far[1] += u128::from(reach.root) * u128::from(toll.root);
            }
        };
        let list = self.adjacency.neighbours(other);
        if list.len() > SEARCH_COST * self.reached.len() {
            for (&node, reach) in &self.reached {
                list.binary_search(&node).into_iter().for_each(|at| visit(at, node, reach));
            }
        } else {
            for (at, node) in list.iter().enumerate() {
                self.reached.get(node).into_iter().for_each(|reach| visit(at, *node, reach));
            }
        }
        let [_, adamic_adar, allocation, strong, recent] = near.map(|sum| sum as f32 / UNIT);
        let [far_allocation, far] = far.map(|sum| (sum >> 8) as u64 as f32 * (256.0 / UNIT / UNIT));
        Paths {
            common: near[0] as f32,
            adamic_adar,
            allocation,
            strong,
            recent,
            far_allocation,
            far,
        }
    }
}
