//! Stable ids for communities that a method numbers in its own way.

use ballroom_engines::identity::{self, Event, Kind};
use ballroom_storage::{NodeId, Snapshot, Value};
use foldhash::HashMap;

use super::{Update, history};
use crate::error::Result;

const BLOB: &str = "clusters";

/// The id and size of the community of each of a method's labels. An empty one has no id.
#[derive(Default)]
pub(crate) struct Clusters(Vec<(u64, u64)>);

/// A new division of all nodes, in the ids of the one before it.
pub(crate) struct Identified {
    /// The id of each node that was given.
    pub ids: Vec<Option<u64>>,
    pub clusters: Clusters,
    pub events: Vec<Event>,
    /// The nodes whose id is new or gone, in order.
    pub changed: Vec<(NodeId, Value)>,
}

/// Matches labels with the ids that nodes have in the `former` result, named in a snapshot.
pub(crate) fn identify(
    labels: impl Iterator<Item = (NodeId, Option<u32>)>,
    former: Option<(&Snapshot, &str)>,
    next_id: &mut u64,
) -> Result<Identified> {
    let mut old = former.map_or(Ok(Vec::new()), |(snapshot, name)| ids_in(snapshot, name))?;
    let deaths =
        former.map_or(Ok(Vec::new()), |(snapshot, name)| vanished(snapshot, name, &old))?;
    let mut pairs = Vec::new();
    for (node, label) in labels {
        let found = old.binary_search_by_key(&node, |(node, _)| *node);
        pairs.push((node, found.ok().and_then(|at| old[at].1.take()), label));
    }
    let given = pairs.len();
    pairs.extend(old.into_iter().filter(|(_, id)| id.is_some()).map(|(node, id)| (node, id, None)));

    let matching = identity::carry(pairs.iter().map(|&(_, old, label)| (old, label)), next_id);
    let (mut clusters, mut ids, mut changed) = (Clusters::default(), Vec::new(), Vec::new());
    for &(node, old, label) in &pairs {
        let id = label.map(|label| {
            let cluster = clusters.of(label);
            *cluster =
                (if cluster.1 == 0 { matching.ids[&label] } else { cluster.0 }, cluster.1 + 1);
            cluster.0
        });
        ids.push(id);
        changed.extend((id != old).then(|| (node, id.map(|id| id as i64).into())));
    }
    ids.truncate(given);
    changed.sort_by_key(|(node, _)| *node);
    Ok(Identified { ids, clusters, events: [matching.events, deaths].concat(), changed })
}

/// The deaths of the communities whose members have all been deleted since they were last counted.
fn vanished(snapshot: &Snapshot, name: &str, ids: &[(NodeId, Option<u64>)]) -> Result<Vec<Event>> {
    let mut sizes = history::alive(snapshot, name)?;
    for (id, size) in Clusters::of_blob(snapshot.result_blob(name, BLOB)?).0 {
        sizes.entry(id).and_modify(|known| *known = if size > 0 { size } else { *known });
    }
    ids.iter().filter_map(|(_, id)| *id).for_each(|id| _ = sizes.remove(&id));
    let death = |(community, size)| Event { kind: Kind::Death, community, other: None, size };
    Ok(sizes.into_iter().map(death).collect())
}

/// The live nodes that have an id, in order.
fn ids_in(snapshot: &Snapshot, name: &str) -> Result<Vec<(NodeId, Option<u64>)>> {
    let (mut ids, result) = (Vec::new(), snapshot.catalog().result(name));
    for table in snapshot.catalog().node_tables() {
        let nodes = snapshot.nodes(table.id)?;
        let Some(column) = result.and_then(|it| nodes.column(it.column)) else { continue };
        let rows: Vec<u32> = nodes.live().iter().collect();
        for (value, &row) in column.gather(&rows)?.iter().zip(&rows) {
            if let Value::Int(id) = value {
                ids.push((NodeId { table: table.id, row }, Some(id as u64)));
            }
        }
    }
    ids.sort_by_key(|(node, _)| *node);
    Ok(ids)
}

impl Update<'_> {
    /// Replaces the communities of all nodes with a new division, in which the larger part of each
    /// keeps its id.
    pub fn regroup(
        &mut self,
        labels: impl Iterator<Item = (NodeId, Option<u32>)>,
    ) -> Result<Identified> {
        // A result that is stored in this very commit may have no values in the snapshot before.
        let (before, now) = (self.before.snapshot, self.now.snapshot);
        let column = |snapshot: &Snapshot| snapshot.catalog().result(self.name).map(|it| it.column);
        let former = Some((if column(before) == column(now) { before } else { now }, self.name));
        let mut identified = identify(labels, former, &mut self.next_id)?;
        self.events.append(&mut identified.events);
        identified.changed.drain(..).for_each(|(node, id)| self.set(node, id));
        Ok(identified)
    }
}

impl Clusters {
    pub fn load(update: &Update) -> Result<Self> {
        update.blob(BLOB).map(Self::of_blob)
    }

    fn of_blob(bytes: Option<Vec<u8>>) -> Self {
        let bytes = bytes.unwrap_or_default();
        let pairs = bytes.as_chunks().0.as_chunks().0.iter();
        Self(pairs.map(|pair: &[_; 2]| pair.map(u64::from_le_bytes).into()).collect())
    }

    pub fn to_blob(&self) -> (&'static str, Vec<u8>) {
        let words = self.0.iter().flat_map(|&(id, size)| [id, size]);
        (BLOB, words.flat_map(u64::to_le_bytes).collect())
    }

    /// Gives some nodes a label or none, each at most once, and accounts for the nodes that left.
    pub fn assign(&mut self, update: &mut Update, labels: &[(NodeId, Option<u32>)]) -> Result<()> {
        let alive = self.0.iter().enumerate().filter(|(_, (_, size))| *size > 0);
        let label_of: HashMap<u64, usize> = alive.map(|(label, (id, _))| (*id, label)).collect();
        let (mut old, left) = (self.0.clone(), &update.changes.left);
        let stayed = labels.iter().filter(|(node, _)| left.binary_search(node).is_err());
        for (node, label) in stayed.clone().copied().chain(left.iter().map(|&node| (node, None))) {
            if let Value::Int(id) = update.value(node)?
                && let Some(&former) = label_of.get(&(id as u64))
            {
                self.0[former].1 = self.0[former].1.saturating_sub(1);
            }
            label.into_iter().for_each(|label| self.of(label).1 += 1);
        }
        old.resize(self.0.len(), (0, 0));
        for ((id, size), &(_, old_size)) in self.0.iter_mut().zip(&old) {
            let kind = match (old_size, *size) {
                (0, 1..) => Kind::Birth,
                (1.., 0) => Kind::Death,
                _ => continue,
            };
            if kind == Kind::Birth {
                *id = update.next_id;
                update.next_id += 1;
            }
            update.events.push(Event { kind, community: *id, other: None, size: *size });
        }
        for &(node, label) in stayed {
            update.set(node, label.map(|label| self.0[label as usize].0 as i64).into());
        }
        if self.0 != old {
            let (name, bytes) = self.to_blob();
            update.set_blob(name, bytes);
        }
        Ok(())
    }

    fn of(&mut self, label: u32) -> &mut (u64, u64) {
        self.0.resize(self.0.len().max(label as usize + 1), (0, 0));
        &mut self.0[label as usize]
    }
}
