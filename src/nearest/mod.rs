//! Vector search over a property or a stored result, in one snapshot.

mod index;
mod plan;
mod values;

use std::fmt;
use std::ops::RangeInclusive;

use ballroom_engines::nearest::Metric;
use ballroom_storage::{NodeId, Snapshot};

pub(crate) use self::index::{check, create_index, index_layer};
use self::plan::Plan;
pub(crate) use self::plan::check_property;
pub(crate) use self::values::{as_vector, not_a_vector};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

const EFFORTS: RangeInclusive<f32> = 0.0..=100.0;

/// What to look for, and among which nodes.
#[derive(Clone, Debug)]
pub struct NearestOptions {
    /// How many nodes to find for each query; 10 by default.
    pub top: usize,
    /// What makes vectors near; the cosine by default.
    pub metric: Metric,
    /// Only the nodes with this label.
    pub label: Option<String>,
    /// Only the nodes of this subgraph.
    pub subgraph: Option<String>,
    /// Whether to measure every vector, even if there is an index.
    pub exact: bool,
    /// How widely to search an index, as a multiple of what it has found to be enough; 1 by default.
    pub effort: f32,
}

impl Default for NearestOptions {
    fn default() -> Self {
        let metric = Metric::Cosine;
        Self { top: 10, metric, label: None, subgraph: None, exact: false, effort: 1.0 }
    }
}

impl NearestOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        let (name, message) = match self {
            Self { top: 0, .. } => ("top", "`top` must be at least 1".into()),
            Self { effort, .. } if !EFFORTS.contains(effort) => {
                let (least, most) = EFFORTS.into_inner();
                ("effort", format!("`effort` must be between {least} and {most}, not {effort}"))
            }
            _ => return Ok(()),
        };
        Err(ballroom_engines::Error::Option { name, message }.into())
    }
}

/// The nodes nearest to each of some queries. A query has fewer than `top` only if fewer have a vector.
#[derive(Clone)]
pub struct Neighbours {
    /// Where each query's nodes start, and then where the last ones end.
    starts: Vec<usize>,
    nodes: Vec<NodeId>,
    scores: Vec<f64>,
    /// The one that was searched.
    pub(crate) snapshot: Snapshot,
}

impl Neighbours {
    /// The number of queries.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there were no queries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The nodes of the query at a position, the nearest first. Panics if there is no such query.
    pub fn nodes(&self, query: usize) -> &[NodeId] {
        &self.nodes[self.starts[query]..self.starts[query + 1]]
    }

    /// Their cosines, inner products or distances.
    pub fn scores(&self, query: usize) -> &[f64] {
        &self.scores[self.starts[query]..self.starts[query + 1]]
    }
}

impl fmt::Debug for Neighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queries = (0..self.len()).map(|query| (self.nodes(query), self.scores(query)));
        f.debug_list().entries(queries).finish()
    }
}

/// A vector that has no [`flaw`], and the node that it belongs to, which is not to be found.
pub(crate) type Query<'a> = (&'a [f32], Option<NodeId>);

/// Why a vector cannot be searched for, to follow its name in a message.
pub(crate) fn flaw(vector: &[f32], metric: Metric) -> Option<&'static str> {
    if !values::is_finite(vector) {
        return Some(values::NOT_FINITE);
    }
    let is_zero = metric == Metric::Cosine && vector.iter().all(|&number| number == 0.0);
    is_zero.then_some("is all zeros, and so has no cosine with anything")
}

/// The nearest nodes to queries of `width` numbers, which lie one after another.
pub(crate) fn batch(
    snapshot: &Snapshot,
    name: &str,
    queries: &[f32],
    width: usize,
    options: &NearestOptions,
    context: &Context,
) -> Result<Neighbours> {
    let refuse = |message: String| Error::new(ErrorKind::Argument, message);
    if width == 0 || !queries.len().is_multiple_of(width) {
        return Err(refuse(format!("{} numbers do not make vectors of {width}", queries.len())));
    }
    let query = |(at, vector)| match flaw(vector, options.metric) {
        Some(flaw) => Err(refuse(format!("the query at position {at} {flaw}"))),
        None => Ok((vector, None)),
    };
    let queries = queries.chunks_exact(width).enumerate().map(query).collect::<Result<Vec<_>>>()?;
    search(snapshot, name, &queries, width, options, context)
}

/// The nearest nodes to queries of `width` numbers.
pub(crate) fn search(
    snapshot: &Snapshot,
    name: &str,
    queries: &[Query],
    width: usize,
    options: &NearestOptions,
    context: &Context,
) -> Result<Neighbours> {
    options.validate()?;
    let sources = plan::sources(snapshot, name, options, context)?;
    let found = Plan::new(&sources, width, options, context)?.run(queries)?;
    let (starts, nodes, scores) = (vec![0], Vec::new(), Vec::new());
    let mut neighbours = Neighbours { starts, nodes, scores, snapshot: snapshot.clone() };
    for found in found {
        neighbours.nodes.extend(found.iter().map(|(node, _)| node));
        neighbours.scores.extend(found.iter().map(|(_, score)| score));
        neighbours.starts.push(neighbours.nodes.len());
    }
    Ok(neighbours)
}
