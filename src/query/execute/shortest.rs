//! Shortest paths, by searching breadth first from both ends until the two searches meet, or from
//! one end to every other node.

use std::collections::hash_map::Entry;

use ballroom_storage::{EdgeId, NodeId};
use foldhash::HashMap;

use super::Flow;
use super::stepper::{NODES_AT_ONCE, Stepper, Stride, Visit};
use crate::error::Result;
use crate::query::plan::Repeat;

/// One way by which a search came to a node.
struct Arrival {
    stride: Stride,
    /// Another way of the same length to the same node.
    earlier: Link,
}

/// One more than a position among the arrivals; 0 for none.
type Link = usize;

struct Search {
    /// The last arrival at each node. The origin has none.
    reached: HashMap<NodeId, Link>,
    arrivals: Vec<Arrival>,
    frontier: Vec<NodeId>,
    depth: u64,
}

impl Search {
    fn new(origin: NodeId) -> Self {
        let reached = HashMap::from_iter([(origin, 0)]);
        Self { reached, arrivals: Vec::new(), frontier: vec![origin], depth: 0 }
    }

    /// Goes one level deeper, and gives the nodes where it meets the other search.
    fn advance(
        &mut self,
        stepper: &mut Stepper,
        other: &Self,
        wants_all: bool,
    ) -> Result<Vec<NodeId>> {
        self.depth += 1;
        let shallower = self.arrivals.len();
        let (mut meetings, mut strides) = (Vec::new(), Vec::new());
        let meets = |stride: &Stride| other.reached.contains_key(&stride.to);
        // The last level is the widest, and nothing of it need be kept but the meetings.
        for nodes in std::mem::take(&mut self.frontier).chunks(NODES_AT_ONCE) {
            let before = strides.len();
            stepper.strides(nodes, &mut strides)?;
            meetings.extend(strides[before..].iter().copied().filter(meets));
            if !wants_all && !meetings.is_empty() {
                meetings.truncate(1);
                break;
            }
        }
        let has_met = !meetings.is_empty();
        let strides = if has_met { meetings } else { strides };
        self.reached.reserve(strides.len().min(NODES_AT_ONCE * self.reached.len()));
        for stride in strides {
            let link = self.arrivals.len() + 1;
            let earlier = match self.reached.entry(stride.to) {
                Entry::Vacant(entry) => {
                    entry.insert(link);
                    self.frontier.push(stride.to);
                    0
                }
                Entry::Occupied(mut entry) if wants_all && *entry.get() > shallower => {
                    entry.insert(link)
                }
                Entry::Occupied(_) => continue,
            };
            self.arrivals.push(Arrival { stride, earlier });
        }
        Ok(if has_met { std::mem::take(&mut self.frontier) } else { Vec::new() })
    }

    /// Visits each way back from a node to the origin, its edges appended to `edges`.
    fn trace(
        &self,
        node: NodeId,
        edges: &mut Vec<EdgeId>,
        visit: &mut dyn FnMut(&[EdgeId]) -> Flow,
    ) -> Flow {
        let mut stack = vec![(edges.len(), None, node)];
        while let Some((len, edge, node)) = stack.pop() {
            edges.truncate(len);
            edges.extend(edge);
            let mut link = self.reached[&node];
            if link == 0 {
                visit(edges)?;
            }
            while link != 0 {
                let Arrival { stride, earlier } = &self.arrivals[link - 1];
                stack.push((edges.len(), Some(stride.edge), stride.from));
                link = *earlier;
            }
        }
        Ok(())
    }
}

/// Visits one or all of the shortest paths between two nodes. A node's only path to itself is empty.
pub fn paths(
    [forward, backward]: [&mut Stepper; 2],
    [start, goal]: [NodeId; 2],
    repeat: &Repeat,
    wants_all: bool,
    visit: Visit,
) -> Flow {
    if start == goal {
        return if repeat.min == 0 { visit(goal, &[]) } else { Ok(()) };
    }
    let (mut first, mut second) = (Search::new(start), Search::new(goal));
    let mut meetings = Vec::new();
    while meetings.is_empty() && first.depth + second.depth < repeat.max {
        meetings = match (first.frontier.len(), second.frontier.len()) {
            (0, _) | (_, 0) => break,
            (a, b) if a <= b => first.advance(forward, &second, wants_all)?,
            _ => second.advance(backward, &first, wants_all)?,
        };
    }
    meetings.into_iter().try_for_each(|middle| {
        first.trace(middle, &mut Vec::new(), &mut |back| {
            let mut edges = back.iter().rev().copied().collect();
            second.trace(middle, &mut edges, &mut |edges| visit(goal, edges))
        })
    })
}

/// Visits one or all of the shortest paths from a node to each node that it reaches, with their
/// edges if those are wanted.
pub fn from_one(
    stepper: &mut Stepper,
    start: NodeId,
    (wants_all, wants_edges): (bool, bool),
    visit: Visit,
) -> Flow {
    let Repeat { min, max, .. } = *stepper.repeat;
    if min == 0 {
        visit(start, &[])?;
    }
    let (mut search, mut path) = (Search::new(start), Vec::new());
    let nobody = Search { reached: HashMap::default(), ..Search::new(start) };
    while search.depth < max && !search.frontier.is_empty() {
        search.advance(stepper, &nobody, wants_all)?;
        for &end in &search.frontier {
            if !wants_all && !wants_edges {
                visit(end, &[])?;
                continue;
            }
            search.trace(end, &mut Vec::new(), &mut |back| {
                path.clear();
                path.extend(back.iter().rev());
                visit(end, &path)
            })?;
        }
    }
    Ok(())
}
