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
mod scale;
mod search;
mod setup;
mod tally;
mod vector_sum;

pub use inertia::{Attributed, AttributedSums};
pub use objective::{Modularity, Objective, Sums};
pub(crate) use setup::LEAST_GAIN;

use crate::Adjacency;
use crate::error::within;
use crate::features::Features;
use crate::partition::compact;
use crate::{Error, Monitor, Partition, Result};
use search::Outcome;
use setup::Search;

/// How to search for communities.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// Leiden if true, I-Louvain if false.
    pub refine: bool,
    /// Higher values give more and smaller communities.
    pub resolution: f64,
    /// What inertia counts for beside modularity. `None` derives it from the attributes, so that
    /// many columns count as much as one does at weight 1.
    pub attribute_weight: Option<f64>,
    /// Decides the order in which nodes are visited.
    pub seed: u64,
    /// Each node's community to start from, with any ids, in place of singletons.
    pub start: Option<&'a [u32]>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { refine: true, resolution: 1.0, attribute_weight: None, seed: 0, start: None }
    }
}

impl Options<'_> {
    /// What the inertia of these attributes counts for.
    pub fn weight_of(&self, attributes: &Features) -> f64 {
        self.attribute_weight.unwrap_or_else(|| scale::natural_weight(attributes))
    }

    fn first_labels(&self, nodes: usize) -> Vec<u32> {
        let mut labels = self.start.map_or_else(|| (0..nodes as u32).collect(), <[u32]>::to_vec);
        compact(&mut labels);
        labels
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
        self.groups(nodes, self.parents.len())
    }

    /// Each node's group two levels up, or one if those are the communities.
    pub(crate) fn parts(&self, nodes: usize) -> Vec<u32> {
        self.groups(nodes, if self.parents.len() > 2 { 2 } else { 1 })
    }

    fn groups(&self, nodes: usize, level: usize) -> Vec<u32> {
        let levels = self.parents.iter().take(level);
        let group = |node| levels.clone().fold(node, |node, parents| parents[node as usize]);
        (0..nodes as u32).map(group).collect()
    }
}

/// Finds communities. A node that has no attributes is placed by its edges alone.
pub fn detect(
    graph: &Adjacency,
    attributes: Option<&Features>,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Communities> {
    validate(graph, attributes, options)?;
    let (nodes, degrees) = (graph.node_count(), degrees(graph));
    let total_weight = degrees.iter().sum::<f64>() / 2.0;
    let labels = options.first_labels(nodes);

    let (mut hierarchy, inner, inertia) = if let Some(attributes) = attributes {
        let weight = options.weight_of(attributes);
        let objective = Attributed::new(attributes, total_weight, options.resolution, weight);
        let sums = objective.node_sums(attributes, &degrees);
        let search = Search::new(&objective, graph, &sums, total_weight, options, monitor);
        let Outcome { hierarchy, sums, inner } = search.run(graph, &sums, labels)?;
        (hierarchy, inner, objective.inertia(&sums))
    } else {
        let objective = Modularity::new(total_weight, options.resolution);
        let search = Search::new(&objective, graph, &degrees, total_weight, options, monitor);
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

/// The search on a piece of a graph, whose objective and sums are those of the whole.
pub(crate) fn search<O: Objective>(
    objective: &O,
    graph: &Adjacency,
    sums: &[O::Sums],
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Hierarchy> {
    let search = Search::new(objective, graph, sums, graph.total_weight(), options, monitor);
    Ok(search.run(graph, sums, options.first_labels(sums.len()))?.hierarchy)
}

/// The objective of the communities that `labels` gives with any ids, apart from loops.
pub(crate) fn value<O: Objective>(
    objective: &O,
    graph: &Adjacency,
    sums: &[O::Sums],
    labels: &[u32],
) -> f64 {
    let mut labels = labels.to_vec();
    let mut communities = vec![O::Sums::default(); compact(&mut labels)];
    let mut inner = 0.0;
    for (node, (&label, sums)) in (0..).zip(labels.iter().zip(sums)) {
        communities[label as usize].add(sums);
        let edges = graph.edges(node).filter(|&(other, _)| labels[other as usize] == label);
        inner += edges.map(|(_, weight)| f64::from(weight)).sum::<f64>();
    }
    objective.value(&communities, inner / 2.0)
}

/// Divides given communities into parts like those of [`Hierarchy::parts`], by the edges alone.
pub(crate) fn divide(
    graph: &Adjacency,
    labels: &[u32],
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Vec<u32>> {
    let total_weight = graph.total_weight();
    let objective = Modularity::new(total_weight, options.resolution);
    let degrees = degrees(graph);
    Search::new(&objective, graph, &degrees, total_weight, options, monitor)
        .divide(graph, &degrees, labels)
}

fn degrees(graph: &Adjacency) -> Vec<f64> {
    (0..graph.node_count() as u32).map(|node| graph.strength(node)).collect()
}

pub(crate) fn validate(
    graph: &Adjacency,
    attributes: Option<&Features>,
    options: &Options,
) -> Result<()> {
    let nodes = graph.node_count();
    within("resolution", options.resolution, 0.0..=1e12)?;
    within("attribute_weight", options.attribute_weight.unwrap_or(1.0), 0.0..=1e12)?;
    if options.start.is_some_and(|start| start.len() != nodes) {
        return Err(Error::Input(format!("expected a starting community for {nodes} nodes")));
    }
    validate_weight(graph.total_weight())?;
    attributes.map_or(Ok(()), |attributes| inertia::validate(attributes, nodes))
}

/// Collapsed levels keep their weights in 32 bits.
pub(crate) fn validate_weight(total_weight: f64) -> Result<()> {
    if total_weight < f64::from(f32::MAX) {
        return Ok(());
    }
    Err(Error::Input("the edge weights add up to more than 3e38".into()))
}
