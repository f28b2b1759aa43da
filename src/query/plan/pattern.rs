//! The graph that one `MATCH` describes, before an order is chosen for it.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{BinaryOp, Direction};
use ballroom_storage::{Catalog, EdgeSet, NodeTableId, Snapshot};

use super::{Condition, EdgeScan, End, Expr, Hop, Op, Repeat, Slot};

#[derive(Default)]
pub struct Pattern {
    pub nodes: Vec<PatternNode>,
    pub edges: Vec<PatternEdge>,
    /// Named paths.
    pub paths: Vec<(Slot, Expr)>,
    /// What a match must satisfy, none of them an `AND`.
    pub predicates: Vec<Expr>,
}

pub struct PatternNode {
    pub slot: Slot,
    /// Whether an earlier clause supplies it.
    pub is_bound: bool,
    pub labels: Vec<Arc<str>>,
    /// The tables that it could be in when the plan is made. They guide estimates and checks, and
    /// never limit a result.
    pub tables: Vec<NodeTableId>,
    pub span: Span,
}

pub struct PatternEdge {
    /// Its direction is from `left` to `right`.
    pub hop: Hop,
    pub is_bound: bool,
    /// Positions among the pattern's nodes.
    pub left: usize,
    pub right: usize,
    pub repeat: Option<Repeat>,
    /// As [`PatternNode::tables`].
    pub sets: Vec<EdgeSet>,
}

impl PatternNode {
    /// The table that one of its labels names.
    pub fn end(&self, catalog: &Catalog) -> End {
        let table = self.labels.iter().find_map(|label| catalog.node_table(label));
        End { slot: self.slot, table: table.map(|table| table.id) }
    }

    /// The labels that being in the table of [`Self::end`] does not settle.
    pub fn other_labels(&self, catalog: &Catalog) -> Vec<Arc<str>> {
        let table = self.labels.iter().find(|label| catalog.node_table(label).is_some());
        self.labels.iter().filter(|label| Some(*label) != table).cloned().collect()
    }
}

impl Hop {
    pub fn accepts(&self, edge_type: &str) -> bool {
        self.types.is_empty() || self.types.iter().any(|name| **name == *edge_type)
    }

    pub fn reversed(&self) -> Self {
        let direction = match self.direction {
            Direction::Right => Direction::Left,
            Direction::Left => Direction::Right,
            Direction::Either => Direction::Either,
        };
        Self { direction, ..self.clone() }
    }

    /// The tables at the first and second node, for each way that the hop can cross a set.
    pub fn crossings(&self, set: EdgeSet) -> impl Iterator<Item = (NodeTableId, NodeTableId)> {
        let along = (self.direction != Direction::Left).then_some((set.from, set.to));
        let against = (self.direction != Direction::Right).then_some((set.to, set.from));
        along.into_iter().chain(against)
    }
}

impl EdgeScan {
    /// The sets that it reads.
    pub fn sets(&self, catalog: &Catalog) -> impl Iterator<Item = EdgeSet> {
        let fits = |(left, right)| {
            self.left.is_none_or(|table| table == left)
                && self.right.is_none_or(|table| table == right)
        };
        let sets = catalog.edge_sets().filter(|(table, _)| self.hop.accepts(&table.name));
        sets.map(|(_, set)| set).filter(move |set| self.hop.crossings(*set).any(fits))
    }
}

impl Pattern {
    /// The slots that a match fills.
    pub fn introduced(&self) -> Vec<Slot> {
        let nodes = self.nodes.iter().filter(|node| !node.is_bound).map(|node| node.slot);
        let edges = self.edges.iter().filter(|edge| !edge.is_bound).map(|edge| edge.hop.edge);
        nodes.chain(edges).chain(self.paths.iter().map(|(slot, _)| *slot)).collect()
    }

    /// Narrows the tables and sets of each element by its labels and types, then by its neighbours.
    pub fn infer_tables(&mut self, snapshot: &Snapshot) {
        let catalog = snapshot.catalog();
        for node in &mut self.nodes {
            let could_have = |table: NodeTableId, label: &Arc<str>| match catalog.node_table(label)
            {
                Some(named) => named.id == table,
                None if table == NodeTableId::OPEN => true,
                None => snapshot.nodes(table).is_ok_and(|t| t.extra_labels().any(|l| l == label)),
            };
            match node.end(catalog).table {
                Some(table) => node.tables = vec![table],
                None => node.tables.retain(|&t| node.labels.iter().all(|l| could_have(t, l))),
            }
        }
        for edge in &mut self.edges {
            let sets = catalog.edge_sets().filter(|(table, _)| edge.hop.accepts(&table.name));
            edge.sets = sets.map(|(_, set)| set).collect();
        }
        let positions = 0..self.edges.len();
        for position in positions.clone().chain(positions.rev()) {
            self.narrow_by_edge(position);
        }
    }

    fn narrow_by_edge(&mut self, position: usize) {
        let PatternEdge { hop, left, right, repeat: None, sets, .. } = &mut self.edges[position]
        else {
            return;
        };
        let mut crossings = Vec::new();
        sets.retain(|set| {
            let before = crossings.len();
            crossings.extend(hop.crossings(*set).filter(|(first, second)| {
                self.nodes[*left].tables.contains(first)
                    && self.nodes[*right].tables.contains(second)
            }));
            crossings.len() > before
        });
        // With no such edges yet, the labels are still the best guide.
        if !crossings.is_empty() {
            self.nodes[*left].tables.retain(|table| crossings.iter().any(|c| c.0 == *table));
            self.nodes[*right].tables.retain(|table| crossings.iter().any(|c| c.1 == *table));
        }
    }
}

impl Condition {
    /// The predicate as a comparison of a property of `element` with something else.
    pub fn of(predicate: &Expr, element: Slot) -> Option<Self> {
        let (Op::Binary(op), [left, right]) = (&predicate.op, &predicate.args[..]) else {
            return None;
        };
        let mirrored = match op {
            BinaryOp::Equal => Some(BinaryOp::Equal),
            BinaryOp::Less => Some(BinaryOp::Greater),
            BinaryOp::LessOrEqual => Some(BinaryOp::GreaterOrEqual),
            BinaryOp::Greater => Some(BinaryOp::Less),
            BinaryOp::GreaterOrEqual => Some(BinaryOp::LessOrEqual),
            BinaryOp::In => None,
            _ => return None,
        };
        let oriented = |op, property: &Expr, value: &Expr| {
            let key = property_of(property, element)?;
            (value.is_deterministic() && !value.inputs().contains(&element)).then(|| Self {
                key: key.clone(),
                op,
                value: value.clone(),
            })
        };
        oriented(*op, left, right).or_else(|| oriented(mirrored?, right, left))
    }

    pub fn is_seek(&self) -> bool {
        matches!(self.op, BinaryOp::Equal | BinaryOp::In)
    }
}

fn property_of(expr: &Expr, element: Slot) -> Option<&Arc<str>> {
    match &expr.op {
        Op::Property(key) if expr.args[0].as_slot() == Some(element) => Some(key),
        Op::Comparable(_) => property_of(&expr.args[0], element),
        _ => None,
    }
}
