//! Communities that maximise modularity, plus inertia if the nodes have attributes.
//!
//! One search serves two methods. It moves single nodes to better communities, collapses groups
//! of nodes into the nodes of a coarser level, and repeats there.
//!
//! - **Leiden** (Traag, Waltman and van Eck, 2019) collapses connected parts of communities, so
//!   a part can still move out later and every community ends up connected. Parts are chosen
//!   greedily, and the whole search is repeated from its own result while that pays.
//! - **I-Louvain** (Combe, Largeron, Géry and Egyed-Zsigmond, 2015) collapses whole communities,
//!   in one pass.
//!
//! ```
//! use ballroom_engines::{Adjacency, Graph, Unwatched, modularity};
//!
//! let triangles = Graph::from_pairs(6, [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)]);
//! let options = modularity::Options::default();
//! let found = modularity::detect(&Adjacency::new(&triangles), None, &options, &Unwatched)?;
//! assert_eq!(found.partition.labels, [0, 0, 0, 1, 1, 1]);
//! # Ok::<(), ballroom_engines::Error>(())
//! ```

mod batches;
mod inertia;
mod level;
mod moves;
mod objective;
mod refine;
mod search;
mod tally;
mod vector_sum;

pub use inertia::{Attributed, AttributedSums};
pub use objective::{Modularity, Objective, Sums};

use crate::Adjacency;
use crate::error::within;
use crate::features::Features;
use crate::partition::compact;
use crate::{Error, Monitor, Partition, Result};
use search::{Outcome, Search};

/// How to search for communities.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// Leiden if true, I-Louvain if false.
    pub refine: bool,
    /// Higher values give more and smaller communities.
    pub resolution: f64,
    /// What inertia counts for beside modularity.
    pub attribute_weight: f64,
    /// Decides the order in which nodes are visited.
    pub seed: u64,
    /// Each node's community to start from, with any ids, in place of singletons.
    pub start: Option<&'a [u32]>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { refine: true, resolution: 1.0, attribute_weight: 1.0, seed: 0, start: None }
    }
}

/// The communities that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Communities {
    /// Each node's community.
    pub partition: Partition,
    /// Their modularity at resolution 1, whatever the resolution of the search.
    pub modularity: f64,
    /// Their inertia-based modularity, or 0 without attributes.
    pub inertia: f64,
    /// The groups that the communities were built from.
    pub hierarchy: Hierarchy,
}

/// Nested groups of nodes. The graph's nodes are level 0 and the communities the last level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hierarchy {
    /// `parents[l][v]` is the node of level `l + 1` that holds node `v` of level `l`.
    /// Under Leiden each such group is connected. Empty if every node is a community.
    pub parents: Vec<Vec<u32>>,
}

impl Hierarchy {
    /// The community of each of the graph's `nodes` nodes.
    pub fn communities(&self, nodes: usize) -> Vec<u32> {
        let top = |node| self.parents.iter().fold(node, |node, parents| parents[node as usize]);
        (0..nodes as u32).map(top).collect()
    }
}

/// Finds communities. A node that has no attributes is placed by its edges alone.
pub fn detect(
    graph: &Adjacency,
    attributes: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Communities> {
    let nodes = graph.node_count();
    let degrees: Vec<f64> = (0..nodes as u32).map(|node| graph.strength(node)).collect();
    let total_weight = degrees.iter().sum::<f64>() / 2.0;
    validate(options, nodes, total_weight)?;
    let mut labels = options.start.map_or_else(|| (0..nodes as u32).collect(), <[u32]>::to_vec);
    compact(&mut labels);

    let (mut hierarchy, inner, inertia) = if let Some(attributes) = attributes {
        inertia::validate(attributes, nodes)?;
        let objective =
            Attributed::new(attributes, total_weight, options.resolution, options.attribute_weight);
        let sums = objective.node_sums(attributes, &degrees);
        let search = Search::new(&objective, graph, total_weight, options, monitor);
        let Outcome { hierarchy, sums, inner } = search.run(graph, &sums, labels)?;
        (hierarchy, inner, objective.inertia(&sums))
    } else {
        let objective = Modularity::new(total_weight, options.resolution);
        let search = Search::new(&objective, graph, total_weight, options, monitor);
        let Outcome { hierarchy, inner, .. } = search.run(graph, &degrees, labels)?;
        (hierarchy, inner, 0.0)
    };

    let labels = hierarchy.communities(nodes);
    let partition = Partition::from_labels(&labels);
    let mut ids = vec![0; partition.count];
    let mut community_degrees = vec![0.0; partition.count];
    for ((&former, &id), degree) in labels.iter().zip(&partition.labels).zip(degrees) {
        ids[former as usize] = id;
        community_degrees[id as usize] += degree;
    }
    for parent in hierarchy.parents.last_mut().into_iter().flatten() {
        *parent = ids[*parent as usize];
    }
    let value = Modularity::new(total_weight, 1.0).value(&community_degrees, inner);
    let modularity = if total_weight > 0.0 { value / total_weight } else { 0.0 };
    Ok(Communities { partition, modularity, inertia, hierarchy })
}

fn validate(options: &Options, nodes: usize, total_weight: f64) -> Result<()> {
    within("resolution", options.resolution, 0.0..=1e12)?;
    within("attribute_weight", options.attribute_weight, 0.0..=1e12)?;
    if options.start.is_some_and(|start| start.len() != nodes) {
        return Err(Error::Input(format!("expected a starting community for {nodes} nodes")));
    }
    // Collapsed levels keep their weights in 32 bits.
    if total_weight >= f64::from(f32::MAX) {
        return Err(Error::Input("the edge weights add up to more than 3e38".into()));
    }
    Ok(())
}
