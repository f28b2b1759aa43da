//! From what a transaction did to what became of a subgraph.
//!
//! The writes only name the suspects. Each is then tested in the snapshot before and in the one
//! after, so it does not matter how often or in what order it was written.

use ballroom_storage::{Change, ColumnId, EdgeId, EdgeSetId, NodeId, NodeTableId, Snapshot};
use roaring::RoaringBitmap;

use super::writes::{differing, relabelled};
use super::{Changes, EdgeChange, Needs, View, window};
use crate::error::Result;
use crate::query::subgraph::{Filter, Members};
use crate::results;

const ROWS_AT_ONCE: usize = 4096;

/// All that may have changed.
#[derive(Default)]
pub(super) struct Suspects {
    /// What may have entered or left, and edges that may have been rewritten.
    pub members: Members,
    altered: Members,
}

fn nodes_of(members: &mut Members, table: NodeTableId) -> &mut RoaringBitmap {
    members.nodes.entry(table).or_default()
}

fn add_node(members: &mut Members, node: NodeId) {
    nodes_of(members, node.table).insert(node.row);
}

fn each_node(members: &Members) -> impl Iterator<Item = NodeId> {
    members
        .nodes
        .iter()
        .flat_map(|(&table, rows)| rows.iter().map(move |row| NodeId { table, row }))
}

impl Suspects {
    /// Those of a transaction's writes, unless the writes cannot tell. Neither view slides.
    pub fn of_writes<'w>(
        writes: impl Iterator<Item = &'w Change>,
        [before, now]: [&View; 2],
        filter: &Filter,
        needs: &Needs,
    ) -> Result<Option<Self>> {
        // The first weight of an edge type makes all its other edges' weights null.
        let mut sets = before.sets().iter().filter(|set| set.weights.is_none());
        if sets.any(|set| now.set(set.edges.set().id).is_some_and(|set| set.weights.is_some())) {
            return Ok(None);
        }
        let (mut suspects, mut retested) = (Self::default(), Members::default());
        for write in writes {
            match *write {
                Change::NodeCreated(node) | Change::NodeDeleted(node) => {
                    add_node(&mut suspects.members, node);
                }
                Change::NodesAppended(table, ref rows) => {
                    nodes_of(&mut suspects.members, table).insert_range(rows.clone());
                }
                Change::NodeRelabelled(node) => {
                    suspects.alter(node);
                    if filter.name().is_some() {
                        add_node(&mut retested, node);
                    }
                }
                Change::NodeUpdated(node, column) => {
                    let Ok(nodes) = now.snapshot.nodes(node.table) else { return Ok(None) };
                    let schema = nodes.schema();
                    let Some(name) = schema.column_by_id(column).map(|it| &it.name) else {
                        let mut results = now.snapshot.catalog().results().iter();
                        if results
                            .any(|it| it.column == column && needs.properties.contains(&it.name))
                        {
                            suspects.alter(node);
                        }
                        continue;
                    };
                    let is_time = (schema.validity)
                        .is_some_and(|time| time.start() == column || time.end() == Some(column));
                    if needs.properties.contains(name) || is_time && needs.times {
                        suspects.alter(node);
                    }
                    if filter.reads(name) || is_time && filter.is_timed() {
                        add_node(&mut retested, node);
                    }
                }
                Change::EdgeCreated(edge)
                | Change::EdgeDeleted(edge)
                | Change::EdgeUpdated(edge, _) => _ = suspects.edges_of(edge.set).insert(edge.row),
                Change::EdgesAppended(set, ref rows) => {
                    suspects.edges_of(set).insert_range(rows.clone());
                }
                Change::TableAltered(_) => return Ok(None),
            }
        }
        suspects.add_with_edges(now, &retested)?;
        Ok(Some(suspects))
    }

    /// Everything, for two snapshots between which anything may have happened.
    pub fn everything([before, now]: [&Snapshot; 2], needs: &Needs) -> Result<Self> {
        let mut suspects = Self::default();
        for snapshot in [before, now] {
            for (_, set) in snapshot.catalog().edge_sets() {
                *suspects.edges_of(set.id) |= snapshot.edges(set.id)?.live();
            }
            for table in snapshot.catalog().node_tables() {
                *nodes_of(&mut suspects.members, table.id) |= snapshot.nodes(table.id)?.live();
            }
        }
        for table in now.catalog().node_tables() {
            let Ok(old) = before.nodes(table.id) else { continue };
            let new = now.nodes(table.id)?;
            let altered = nodes_of(&mut suspects.altered, table.id);
            *altered |= relabelled([old, new]);
            let rows = old.live() & new.live();
            for name in &needs.properties {
                let columns = [before, now].map(|it| results::column(it, table.id, name));
                *altered |= differing(columns, &rows)?;
            }
            for row in rows.iter().filter(|_| needs.times) {
                altered.extend((old.lifetime(row)? != new.lifetime(row)?).then_some(row));
            }
        }
        Ok(suspects)
    }

    fn alter(&mut self, node: NodeId) {
        add_node(&mut self.altered, node);
    }

    /// Adds what a sliding window may have passed on its way. `now` does not slide.
    pub fn add_crossing(&mut self, now: &View, windows: [(i64, i64); 2]) -> Result<()> {
        for set in now.sets() {
            *self.edges_of(set.edges.set().id) |= window::crossing(set.edges, windows)?;
        }
        let mut nodes = Members::default();
        for table in now.snapshot.catalog().node_tables() {
            nodes.nodes.insert(table.id, window::crossing(now.snapshot.nodes(table.id)?, windows)?);
        }
        self.add_with_edges(now, &nodes)
    }

    fn add_with_edges(&mut self, now: &View, nodes: &Members) -> Result<()> {
        for node in each_node(nodes) {
            add_node(&mut self.members, node);
            for (set, direction) in now.ways(node.table).filter(|(set, _)| !set.is_whole) {
                let mut rows = Vec::new();
                set.edges.incident(node.row, direction, &mut Vec::new(), &mut rows)?;
                self.edges_of(set.edges.set().id).extend(rows);
            }
        }
        Ok(())
    }

    fn edges_of(&mut self, set: EdgeSetId) -> &mut RoaringBitmap {
        self.members.edges.entry(set).or_default()
    }

    /// Tests each. A node with a value in the column `known` of `before` was in the subgraph.
    pub fn test(
        mut self,
        [before, now]: [&View; 2],
        needs: &Needs,
        known: Option<ColumnId>,
    ) -> Result<Changes> {
        let mut changes = Changes::default();
        for (&set, rows) in &self.members.edges {
            for rows in rows.iter().collect::<Vec<_>>().chunks(ROWS_AT_ONCE) {
                changed_edges([before, now], set, rows, needs, &mut changes.edges)?;
            }
        }
        // An end whose edge is a member needs no test in that snapshot.
        let mut vouched: [Members; 2] = Default::default();
        for same_set in changes.edges.chunk_by(|a, b| a.edge.set == b.edge.set) {
            let ends: [fn(&EdgeChange) -> NodeId; 2] = [|it| it.source, |it| it.target];
            for end in ends.into_iter().filter(|end| !now.takes_table(end(&same_set[0]).table)) {
                for change in same_set {
                    add_node(&mut self.members, end(change));
                    for (vouched, weight) in vouched.iter_mut().zip([change.before, change.now]) {
                        weight.into_iter().for_each(|_| add_node(vouched, end(change)));
                    }
                }
            }
        }
        let is_in = |members: &Members, node: NodeId| {
            members.nodes.get(&node.table).is_some_and(|rows| rows.contains(node.row))
        };
        each_node(&self.altered).for_each(|node| add_node(&mut self.members, node));
        for node in each_node(&self.members) {
            let had_value =
                || match known.and_then(|it| before.snapshot.nodes(node.table).ok()?.column(it)) {
                    Some(column) => column.get(node.row).map(|value| !value.is_null()),
                    None => Ok(false),
                };
            let was = is_in(&vouched[0], node)
                || before.is_live(node) && (had_value()? || before.contains(node)?);
            match (was, is_in(&vouched[1], node) || now.contains(node)?) {
                (false, true) => changes.entered.push(node),
                (true, false) => changes.left.push(node),
                (true, true) if is_in(&self.altered, node) => changes.altered.push(node),
                _ => {}
            }
        }
        Ok(changes)
    }
}

/// Appends the changes among some rows of a set, which ascend.
fn changed_edges(
    views: [&View; 2],
    set: EdgeSetId,
    rows: &[u32],
    needs: &Needs,
    changes: &mut Vec<EdgeChange>,
) -> Result<()> {
    let mut weights = [vec![None; rows.len()], vec![None; rows.len()]];
    for (view, weights) in views.into_iter().zip(&mut weights) {
        let Some(set) = view.set(set) else { continue };
        let members = view.members_among(set, rows.to_vec())?;
        let (given, mut next) = (view.weights(set, &members)?, 0);
        for (row, weight) in rows.iter().zip(weights) {
            if members.get(next) == Some(row) {
                *weight = Some(given.as_ref().map_or(1.0, |given| given[next]));
                next += 1;
            }
        }
    }
    for (at, &row) in rows.iter().enumerate() {
        let (edge, before, now) = (EdgeId { set, row }, weights[0][at], weights[1][at]);
        if before != now || now.is_some() && is_rewritten(views, edge, needs)? {
            let (source, target) = views[usize::from(now.is_some())].snapshot.edge_ends(edge)?;
            changes.push(EdgeChange { edge, source, target, before, now });
        }
    }
    Ok(())
}

fn is_rewritten([before, now]: [&View; 2], edge: EdgeId, needs: &Needs) -> Result<bool> {
    for name in &needs.edge_properties {
        if before.snapshot.edge_property(edge, name)? != now.snapshot.edge_property(edge, name)? {
            return Ok(true);
        }
    }
    Ok(needs.times && before.edge_interval(edge)? != now.edge_interval(edge)?)
}
