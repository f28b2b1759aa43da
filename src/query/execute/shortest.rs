//! Shortest paths, by searching breadth first from both ends until the two searches meet, or from
//! one end to every other node.

use ballroom_storage::EdgeId;

use super::Flow;
use super::reached::Reached;
use super::stepper::{Stepper, Stride, Visit};
use crate::error::Result;
use crate::query::plan::Repeat;

/// A level is kept in a hash table that is made ready for at most so many nodes.
const MOST_RESERVED: usize = 4096;

/// One way by which a search came to a node.
struct Arrival {
    stride: Stride,
    /// Another way of the same length to the same node.
    earlier: Link,
}

/// One more than a position among the arrivals; 0 for none.
type Link = usize;

pub struct Search<'s, 'r> {
    stepper: &'s mut Stepper<'r>,
    reached: Reached<'s>,
    /// Whether every shortest path is wanted, or one.
    wants_all: bool,
    /// The last arrival at each node that was reached. The origin has none.
    links: Vec<Link>,
    arrivals: Vec<Arrival>,
}

impl<'s, 'r> Search<'s, 'r> {
    pub fn new(stepper: &'s mut Stepper<'r>, reached: Reached<'s>, wants_all: bool) -> Self {
        Self { stepper, reached, wants_all, links: vec![0], arrivals: Vec::new() }
    }

    /// Adds the ends of some strides to the next level.
    fn arrive(&mut self, strides: impl Iterator<Item = Stride>) {
        for stride in strides {
            let (position, is_new) = self.reached.add(stride.to);
            if is_new {
                self.links.push(0);
            }
            if is_new || self.wants_all && position >= self.reached.level.end {
                let earlier = std::mem::replace(&mut self.links[position], self.arrivals.len() + 1);
                self.arrivals.push(Arrival { stride, earlier });
            }
        }
    }

    /// Goes one level deeper, and says whether it has met the other search. If so, the new level
    /// holds just the nodes where they meet.
    fn approach(&mut self, other: &Reached) -> Result<bool> {
        let (mut meetings, mut strides) = (Vec::new(), Vec::new());
        let meets = |stride: &&Stride| other.position(stride.to).is_some();
        // The last level is the widest, and nothing of it need be kept but the meetings. For one path,
        // finding its few edges afterwards costs less than reading all.
        for piece in self.reached.pieces() {
            let (before, nodes) = (strides.len(), (piece.start, &self.reached.nodes[piece]));
            self.stepper.strides(nodes, self.wants_all, &mut strides)?;
            let most = if self.wants_all { usize::MAX } else { 1 };
            meetings.extend(strides[before..].iter().filter(meets).take(most));
            if !self.wants_all && !meetings.is_empty() {
                break;
            }
        }
        let has_met = !meetings.is_empty();
        let strides = if has_met { meetings } else { strides };
        let more = strides.len().min(MOST_RESERVED);
        self.reached.reserve(more);
        self.links.reserve(more);
        self.arrivals.reserve(more);
        self.arrive(strides.into_iter());
        self.reached.descend();
        Ok(has_met)
    }

    /// Visits each way back from the node at a position to the origin, its edges appended to `edges`.
    fn trace(
        &self,
        position: usize,
        edges: &mut Vec<EdgeId>,
        visit: &mut dyn FnMut(&[EdgeId]) -> Flow,
    ) -> Flow {
        // The ways still to take, each with the number of edges before it.
        let (mut untried, mut link) = (Vec::new(), self.links[position]);
        loop {
            while link != 0 {
                let Arrival { stride, earlier } = &self.arrivals[link - 1];
                untried.extend((*earlier != 0).then_some((edges.len(), *earlier)));
                edges.push(self.stepper.edge(self.reached.nodes[stride.from as usize], stride)?);
                link = self.links[stride.from as usize];
            }
            visit(edges)?;
            let Some((len, other)) = untried.pop() else { return Ok(()) };
            edges.truncate(len);
            link = other;
        }
    }

    /// Visits the shortest paths to the origin of a search that runs the other way. A node's only
    /// path to itself is empty.
    pub fn paths_to(mut self, mut other: Search<'s, 'r>, visit: Visit) -> Flow {
        let (Repeat { min, max, .. }, goal) = (self.stepper.repeat, other.reached.nodes[0]);
        if self.reached.nodes[0] == goal {
            return if *min == 0 { visit(goal, &[]) } else { Ok(()) };
        }
        let meetings = loop {
            let (near, far) = match (self.reached.level.len(), other.reached.level.len()) {
                _ if self.reached.depth + other.reached.depth >= *max => return Ok(()),
                (0, _) | (_, 0) => return Ok(()),
                (own, others) if own <= others => (&mut self, &other),
                _ => (&mut other, &self),
            };
            if near.approach(&far.reached)? {
                break near.reached.nodes[near.reached.level.clone()].to_vec();
            }
        };
        let places = |node| self.reached.position(node).zip(other.reached.position(node));
        meetings.into_iter().filter_map(places).try_for_each(|(own, others)| {
            self.trace(own, &mut Vec::new(), &mut |back| {
                let mut edges = back.iter().rev().copied().collect();
                other.trace(others, &mut edges, &mut |edges| visit(goal, edges))
            })
        })
    }

    /// Visits the shortest paths to each node that it reaches, with their edges if those are wanted.
    pub fn paths_to_all(mut self, wants_edges: bool, visit: Visit) -> Flow {
        let Repeat { min, max, .. } = *self.stepper.repeat;
        if min == 0 {
            visit(self.reached.nodes[0], &[])?;
        }
        let traces = wants_edges || self.wants_all;
        let (mut strides, mut back, mut path) = (Vec::new(), Vec::new(), Vec::new());
        while self.reached.depth < max && !self.reached.level.is_empty() {
            for piece in self.reached.pieces() {
                let nodes = (piece.start, &self.reached.nodes[piece]);
                self.stepper.strides(nodes, traces, &mut strides)?;
                self.arrive(strides.drain(..));
            }
            self.reached.descend();
            for position in self.reached.level.clone() {
                let end = self.reached.nodes[position];
                if !traces {
                    visit(end, &[])?;
                    continue;
                }
                back.clear();
                self.trace(position, &mut back, &mut |back| {
                    path.clear();
                    path.extend(back.iter().rev());
                    visit(end, &path)
                })?;
            }
        }
        Ok(())
    }
}
