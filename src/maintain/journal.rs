//! The batches that the communities' working state has followed since it was last written back.
//!
//! They are logged with their commits, in a blob of the result. After a crash they are followed
//! again, each on the subgraph as it then was, which leads to the very state that was lost.

use ballroom_engines::dynamic::{self, Attributes, Node};
use ballroom_storage::NodeId;
use foldhash::{HashMap, HashSet};
use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;

use super::{Changes, EdgeChange, Incident, View};
use crate::error::Result;

/// The number by which the engine knows a node.
pub(crate) fn number(node: NodeId) -> Node {
    node.number() as Node
}

pub(crate) fn node_id(number: Node) -> NodeId {
    NodeId::from_number(number as i64)
}

/// One commit's changes, with what cannot be read from any later state.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Batch {
    pub changes: Changes,
    /// The attributes that the nodes which left or were altered had before.
    pub former: Vec<(NodeId, Option<Attributes>)>,
    /// What the engine made of it, to check a replay by.
    pub memberships: Vec<(Node, Option<u64>)>,
}

impl Batch {
    pub fn for_engine(&self) -> dynamic::Changes {
        let numbers = |nodes: &[NodeId]| nodes.iter().copied().map(number).collect();
        let Changes { entered, left, altered, edges } = &self.changes;
        let edges = edges.iter().map(|change| {
            let [before, now] = [change.before, change.now].map(|it| f64::from(it.unwrap_or(0.0)));
            (number(change.source), number(change.target), now - before)
        });
        dynamic::Changes {
            edges: edges.collect(),
            added: numbers(entered),
            removed: numbers(left),
            altered: numbers(altered),
        }
    }

    /// Its record: the stamps of the states that it leads from and to, a length, and an archive.
    pub fn to_record(&self, from: u64, to: u64) -> Vec<u8> {
        // One that cannot be archived cannot be replayed either, and the state is rebuilt.
        let archive = rkyv::to_bytes::<Failure>(self).unwrap_or_default();
        [[from, to, archive.len() as u64].map(u64::to_le_bytes).as_flattened(), &archive].concat()
    }
}

/// The stamps and archive of the first record, and the records after it.
fn first_record(records: &[u8]) -> Option<([u64; 2], &[u8], &[u8])> {
    let (head, rest) = records.split_first_chunk::<24>()?;
    let [from, to, length] = *head.as_chunks().0 else { return None };
    let (archive, rest) = rest.split_at_checked(u64::from_le_bytes(length) as usize)?;
    Some(([from, to].map(u64::from_le_bytes), archive, rest))
}

/// The records from the one that leads on from `stamp`.
pub(crate) fn since(mut records: &[u8], stamp: u64) -> &[u8] {
    while let Some(([from, _], _, rest)) = first_record(records)
        && from != stamp
    {
        records = rest;
    }
    records
}

/// The batches that lead from one stamp to another, unless one is missing.
pub(crate) fn between(records: &[u8], mut stamp: u64, last: u64) -> Option<Vec<Batch>> {
    let (mut records, mut batches) = (since(records, stamp), Vec::new());
    while stamp != last {
        let ([_, to], archive, rest) = first_record(records).filter(|it| it.0[0] == stamp)?;
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(archive);
        batches.push(rkyv::from_bytes::<Batch, Failure>(&aligned).ok()?);
        (stamp, records) = (to, rest);
    }
    Some(batches)
}

/// How a subgraph differed after each of some batches from how it is after the last.
pub(crate) struct Past<'a> {
    /// At each node, the changes with the positions of their batches, in order.
    edges: HashMap<NodeId, Vec<(usize, &'a EdgeChange)>>,
    attributes: HashMap<NodeId, Vec<(usize, &'a Option<Attributes>)>>,
}

impl<'a> Past<'a> {
    pub fn new(batches: &'a [Batch]) -> Self {
        let mut past = Self { edges: HashMap::default(), attributes: HashMap::default() };
        for (position, batch) in batches.iter().enumerate() {
            // Nobody asks how the edges were before the first.
            for change in batch.changes.edges.iter().filter(|_| position > 0) {
                for end in [change.source, change.target] {
                    past.edges.entry(end).or_default().push((position, change));
                }
            }
            for (node, former) in &batch.former {
                past.attributes.entry(*node).or_default().push((position, former));
            }
        }
        past
    }

    /// A node's attributes before the batch at `position`, if they have changed since.
    pub fn attributes(&self, node: NodeId, position: usize) -> Option<&Option<Attributes>> {
        let changes = self.attributes.get(&node)?;
        changes.get(changes.partition_point(|it| it.0 < position)).map(|it| it.1)
    }

    /// The edges at a node before the batch at `position`, if they have changed since.
    pub fn incident(
        &self,
        last: &View,
        node: NodeId,
        position: usize,
    ) -> Result<Option<Vec<Incident>>> {
        let changes = self.edges.get(&node).map_or(&[][..], Vec::as_slice);
        let later = &changes[changes.partition_point(|it| it.0 < position)..];
        if later.is_empty() {
            return Ok(None);
        }
        let (mut edges, mut changed) = (Vec::new(), HashSet::default());
        for &(_, &EdgeChange { edge, source, target, before, .. }) in later {
            // The first change of an edge tells how it was.
            let (true, Some(weight)) = (changed.insert(edge), before) else { continue };
            for (near, neighbour, is_outgoing) in [(source, target, true), (target, source, false)]
            {
                edges.extend((near == node).then_some(Incident {
                    edge,
                    neighbour,
                    is_outgoing,
                    weight,
                }));
            }
        }
        let mut present = Vec::new();
        last.incident(node, &mut present)?;
        edges.extend(present.into_iter().filter(|it| !changed.contains(&it.edge)));
        edges.sort_by_key(Incident::rank);
        Ok(Some(edges))
    }
}
