//! Shortest paths, by searching breadth first from both ends until the two searches meet.

use ballroom_storage::{EdgeId, NodeId};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Flow;
use super::walk::{Stepper, Visit};
use crate::error::Result;
use crate::query::plan::Repeat;

/// How a search first came to a node.
struct Arrival {
    depth: u64,
    /// The edges that lead one step back towards the search's origin, and where to.
    from: SmallVec<[(EdgeId, NodeId); 1]>,
}

struct Search {
    reached: HashMap<NodeId, Arrival>,
    frontier: Vec<NodeId>,
    depth: u64,
}

impl Search {
    fn new(origin: NodeId) -> Self {
        let reached = HashMap::from_iter([(origin, Arrival { depth: 0, from: SmallVec::new() })]);
        Self { reached, frontier: vec![origin], depth: 0 }
    }

    /// Goes one level deeper, and gives the nodes where it meets the other search.
    fn advance(
        &mut self,
        stepper: &mut Stepper,
        other: &Self,
        wants_all: bool,
    ) -> Result<Vec<NodeId>> {
        self.depth += 1;
        let (mut meetings, mut steps) = (Vec::new(), Vec::new());
        for node in std::mem::take(&mut self.frontier) {
            stepper.steps(node, &mut steps)?;
            for (edge, far) in steps.drain(..) {
                let arrival = Arrival { depth: self.depth, from: SmallVec::new() };
                let arrival = self.reached.entry(far).or_insert(arrival);
                let is_new = arrival.from.is_empty();
                if arrival.depth < self.depth || !(is_new || wants_all) {
                    continue;
                }
                arrival.from.push((edge, node));
                if is_new {
                    self.frontier.push(far);
                    meetings.extend(other.reached.contains_key(&far).then_some(far));
                }
            }
            if !wants_all && !meetings.is_empty() {
                return Ok(vec![meetings[0]]);
            }
        }
        Ok(meetings)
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
            let from = &self.reached[&node].from;
            if from.is_empty() {
                visit(edges)?;
            }
            stack.extend(from.iter().rev().map(|(edge, back)| (edges.len(), Some(*edge), *back)));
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
