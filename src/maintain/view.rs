//! A subgraph in one snapshot, read a node at a time.

use std::sync::Arc;

use ballroom_engines::Interval;
use ballroom_storage::{
    Column, Direction, EdgeId, EdgeSetId, Edges, NodeId, NodeTableId, Snapshot, Validity,
};

use crate::context::Context;
use crate::error::Result;
use crate::query::subgraph::{Filter, Selector, Share, is_observed};
use crate::reading;

/// How many of a hub's edges are tested before all of them are.
const PROBES: u32 = 64;

/// A subgraph in one snapshot.
pub(crate) struct View<'a> {
    pub snapshot: &'a Snapshot,
    /// The subgraph's name; `None` for the whole graph.
    pub subgraph: Option<&'a Arc<str>>,
    selector: Selector<'a>,
    /// The sets that can have members, in order of id.
    sets: Vec<Set<'a>>,
}

pub(super) struct Set<'a> {
    pub edges: &'a Edges,
    /// Whether every live edge is a member.
    pub is_whole: bool,
    /// The edges' times and the sliding window, (low, high], if nothing else decides.
    window: Option<(&'a Column, (i64, i64))>,
    pub is_observed: bool,
    /// Without it each edge counts 1.
    pub weights: Option<(&'a str, &'a Column)>,
}

/// An edge as one of its ends sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Incident {
    pub edge: EdgeId,
    pub neighbour: NodeId,
    pub is_outgoing: bool,
    pub weight: f32,
}

impl Incident {
    /// The order of [`View::incident`].
    pub fn rank(&self) -> impl Ord + use<> {
        (self.edge.set, !self.is_outgoing, self.neighbour, self.edge.row)
    }
}

impl<'a> View<'a> {
    /// A sliding window ends at `latest`. Without that it takes all times.
    pub(super) fn new(
        snapshot: &'a Snapshot,
        filter: &'a Filter,
        latest: Option<i64>,
        weight: Option<&'a str>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let selector = filter.selector(snapshot, latest, context)?;
        let window = filter.window(latest)?;
        let timeless = window.map(|_| filter.selector(snapshot, None, context)).transpose()?;
        let is_always_there =
            |table| snapshot.nodes(table).is_ok_and(|it| it.schema().validity.is_none());
        let mut sets = Vec::new();
        for (table, set) in snapshot.catalog().edge_sets() {
            let share = selector.share_of_set(table, set);
            if share != Share::None {
                let edges = &**snapshot.edges(set.id)?;
                let column = |name| Some((name, &**edges.column(table.column(name)?.id)?));
                let is_plain = [set.from, set.to].into_iter().all(is_always_there)
                    && timeless
                        .as_ref()
                        .is_some_and(|it| it.share_of_set(table, set) == Share::All);
                let times = match table.validity {
                    Some(Validity::At(time)) if is_plain => edges.column(time).map(Arc::as_ref),
                    _ => None,
                };
                sets.push(Set {
                    edges,
                    is_whole: share == Share::All,
                    window: times.zip(window),
                    is_observed: is_observed(table),
                    weights: weight.and_then(column),
                });
            }
        }
        sets.sort_by_key(|set| set.edges.set().id);
        Ok(Self { snapshot, subgraph: filter.name(), selector, sets })
    }

    /// Whether a node is in the subgraph.
    pub fn contains(&self, node: NodeId) -> Result<bool> {
        if !self.is_live(node) {
            return Ok(false);
        }
        if self.selector.takes_node(node.table, node.row)? {
            return Ok(true);
        }
        for (set, direction) in self.ways(node.table) {
            if self.has_member(set, node.row, direction)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_member(&self, set: &Set, node: u32, direction: Direction) -> Result<bool> {
        let (degree, mut rows) = (set.edges.degree(node, direction)?, Vec::new());
        if set.is_whole || degree == 0 {
            return Ok(degree > 0);
        }
        // At a hub, a few edges from all over its list usually settle it.
        if degree > PROBES * PROBES {
            let places: Vec<u32> = (0..PROBES).map(|probe| probe * (degree / PROBES)).collect();
            set.edges.incident_at(node, direction, &places, &mut rows)?;
            if self.takes(set, &rows)?.contains(&true) {
                return Ok(true);
            }
            rows.clear();
        }
        set.edges.incident(node, direction, &mut Vec::new(), &mut rows)?;
        Ok(self.takes(set, &rows)?.contains(&true))
    }

    /// Appends the subgraph's edges at a node. A loop comes twice, once each way.
    pub fn incident(&self, node: NodeId, found: &mut Vec<Incident>) -> Result<()> {
        let (mut neighbours, mut rows) = (Vec::new(), Vec::new());
        for (set, direction) in self.ways(node.table) {
            let weights = self.read(set, node, direction, &mut neighbours, &mut rows)?;
            let (ends, is_outgoing) = (set.edges.set(), direction == Direction::Out);
            let table = if is_outgoing { ends.to } else { ends.from };
            found.extend(neighbours.iter().zip(&rows).enumerate().map(|(at, (&far, &row))| {
                Incident {
                    edge: EdgeId { set: ends.id, row },
                    neighbour: NodeId { table, row: far },
                    is_outgoing,
                    weight: weights.as_ref().map_or(1.0, |weights| weights[at]),
                }
            }));
        }
        Ok(())
    }

    /// Visits the far end and weight of the same edges in the same order, but a loop only once. It
    /// is faster, because it need not find out which edges they are. `scratch` is any buffer.
    pub fn each_neighbour(
        &self,
        node: NodeId,
        scratch: &mut Vec<u32>,
        mut visit: impl FnMut(NodeId, f32),
    ) -> Result<()> {
        for (set, direction) in self.ways(node.table) {
            let weights = if set.is_whole && set.weights.is_none() {
                scratch.clear();
                set.edges.neighbours(node.row, direction, scratch)?;
                None
            } else {
                self.read(set, node, direction, scratch, &mut Vec::new())?
            };
            let (ends, is_outgoing) = (set.edges.set(), direction == Direction::Out);
            let table = if is_outgoing { ends.to } else { ends.from };
            for (at, &row) in scratch.iter().enumerate() {
                let neighbour = NodeId { table, row };
                if is_outgoing || neighbour != node {
                    visit(neighbour, weights.as_ref().map_or(1.0, |weights| weights[at]));
                }
            }
        }
        Ok(())
    }

    /// Whether reading a node's edges has to test any of them.
    pub fn is_filtered(&self) -> bool {
        self.sets.iter().any(|set| !set.is_whole)
    }

    /// When an edge is valid, unless it always is.
    pub fn edge_interval(&self, edge: EdgeId) -> Result<Option<Interval>> {
        Ok(reading::interval(self.snapshot.edges(edge.set)?.lifetime(edge.row)?))
    }

    pub(super) fn is_live(&self, node: NodeId) -> bool {
        self.snapshot.nodes(node.table).is_ok_and(|nodes| nodes.is_live(node.row))
    }

    /// Whether every live node of a table is a member.
    pub(super) fn takes_table(&self, table: NodeTableId) -> bool {
        self.selector.share_of_table(table) == Share::All
    }

    pub(super) fn sets(&self) -> &[Set<'a>] {
        &self.sets
    }

    pub(super) fn set(&self, id: EdgeSetId) -> Option<&Set<'a>> {
        self.sets.iter().find(|set| set.edges.set().id == id)
    }

    /// Those of these rows that are live and belong.
    pub(super) fn members_among(&self, set: &Set, mut rows: Vec<u32>) -> Result<Vec<u32>> {
        rows.retain(|&row| set.edges.is_live(row));
        if !set.is_whole {
            let taken = self.takes(set, &rows)?;
            keep(&mut rows, &taken);
        }
        Ok(rows)
    }

    /// Whether each of these live edges belongs.
    pub(super) fn takes(&self, set: &Set, rows: &[u32]) -> Result<Vec<bool>> {
        let Some((times, (low, high))) = set.window else {
            return self.selector.takes_edges(set.edges.set(), rows);
        };
        let times = times.gather(rows)?;
        let starts = times.as_i64().unwrap_or_default().iter().enumerate();
        Ok(starts.map(|(at, &start)| times.is_null(at) || low < start && start <= high).collect())
    }

    /// The weights of these members, unless each counts 1.
    pub(super) fn weights(&self, set: &Set, rows: &[u32]) -> Result<Option<Vec<f32>>> {
        set.weights.map(|from| reading::weights(self.snapshot, set.edges, from, rows)).transpose()
    }

    /// The sets that can have an edge at a node of this table, and which way each leaves it.
    pub(super) fn ways(&self, table: NodeTableId) -> impl Iterator<Item = (&Set<'a>, Direction)> {
        self.sets.iter().flat_map(move |set| {
            let ends = set.edges.set();
            let outgoing = (ends.from == table).then_some((set, Direction::Out));
            outgoing.into_iter().chain((ends.to == table).then_some((set, Direction::In)))
        })
    }

    /// Fills in the far ends and rows of the members at a node, and gives their weights.
    fn read(
        &self,
        set: &Set,
        node: NodeId,
        direction: Direction,
        neighbours: &mut Vec<u32>,
        rows: &mut Vec<u32>,
    ) -> Result<Option<Vec<f32>>> {
        neighbours.clear();
        rows.clear();
        set.edges.incident(node.row, direction, neighbours, rows)?;
        if !set.is_whole && !rows.is_empty() {
            let taken = self.takes(set, rows)?;
            keep(neighbours, &taken);
            keep(rows, &taken);
        }
        self.weights(set, rows)
    }
}

pub(super) fn keep(items: &mut Vec<u32>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
