//! Rough sizes for the elements of a pattern, from the store's counts and its predicates' shapes.

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::Snapshot;

use super::{Condition, Expr, Op, Pattern, PatternEdge, PatternNode, Slot, Slots};

/// Added to every count, so that a plan made for an empty table still suits it once it has grown.
const HEADROOM: f64 = 100.0;

/// How many hops an unbounded walk is expected to take.
const TYPICAL_HOPS: u64 = 4;

pub struct NodeEstimate {
    /// The nodes of its tables.
    pub count: f64,
    /// The share of those with its labels.
    pub labelled: f64,
    /// The share of those that pass its own predicates.
    pub selectivity: f64,
    /// The equalities that could find it, the best first.
    pub seeks: Vec<Seek>,
}

pub struct Seek {
    pub condition: Condition,
    /// The predicate's position in the pattern.
    pub predicate: usize,
    /// The slots that its value reads.
    pub inputs: Slots,
    /// Whether the property is the key of every table that the node could be in.
    pub is_key: bool,
}

pub struct EdgeEstimate {
    /// The edges that it could match, twice each if it has no direction.
    pub count: f64,
    pub selectivity: f64,
    /// The share of its edges that a scan reads.
    pub scanned: f64,
}

impl NodeEstimate {
    pub fn new(node: &PatternNode, pattern: &Pattern, snapshot: &Snapshot) -> Self {
        let tables = || node.tables.iter().filter_map(|&table| snapshot.nodes(table).ok());
        let count = HEADROOM + tables().map(|table| f64::from(table.count())).sum::<f64>();
        let labelled = node.other_labels(snapshot.catalog()).first().map_or(1.0, |label| {
            let having: u64 = tables().map(|table| table.with_label(label).len()).sum();
            (HEADROOM / 2.0 + having as f64) / count
        });
        let is_key = |name: &str| {
            let mut used =
                tables().filter(|table| table.schema().column(name).is_some()).peekable();
            used.peek().is_some()
                && used.all(|table| table.schema().key_column().is_some_and(|k| *k.name == *name))
        };
        let mut seeks: Vec<_> = (pattern.predicates.iter().enumerate())
            .filter_map(|(predicate, expr)| {
                let condition = Condition::of(expr, node.slot).filter(Condition::is_seek)?;
                let (inputs, is_key) = (condition.value.inputs(), is_key(&condition.key));
                Some(Seek { condition, predicate, inputs, is_key })
            })
            .collect();
        seeks.sort_by_key(|seek| (!seek.is_key, seek.condition.op == BinaryOp::In));
        Self { count, labelled, selectivity: selectivity(node.slot, pattern), seeks }
    }
}

impl EdgeEstimate {
    pub fn new(edge: &PatternEdge, pattern: &Pattern, snapshot: &Snapshot) -> Self {
        let (mut count, mut is_timed) = (HEADROOM, false);
        for set in &edge.sets {
            let Ok(edges) = snapshot.edges(set.id) else { continue };
            count += f64::from(edges.count()) * edge.hop.crossings(*set).count() as f64;
            is_timed |= edges.schema().validity.is_some();
        }
        let selectivity = selectivity(edge.hop.edge, pattern);
        Self { count, selectivity, scanned: if is_timed { selectivity.max(0.1) } else { 1.0 } }
    }

    /// The matches of the edge at each of `nodes` nodes, before any predicate.
    pub fn fan_out(&self, edge: &PatternEdge, nodes: f64) -> f64 {
        let degree = self.count / nodes;
        edge.repeat.as_ref().map_or(degree, |repeat| {
            (1..=repeat.max.min(TYPICAL_HOPS)).map(|hops| degree.powi(hops as i32)).sum()
        })
    }
}

/// The share of elements that pass the predicates which read no other part of the pattern.
fn selectivity(element: Slot, pattern: &Pattern) -> f64 {
    let introduced = pattern.introduced();
    let is_own = |predicate: &&Expr| {
        let inputs = predicate.inputs();
        inputs.contains(&element)
            && introduced.iter().all(|slot| *slot == element || !inputs.contains(slot))
    };
    let share = |predicate: &Expr| match predicate.op {
        Op::Binary(BinaryOp::Equal) => 0.02,
        Op::Binary(BinaryOp::In | BinaryOp::StartsWith) => 0.1,
        Op::Binary(BinaryOp::NotEqual) | Op::EndsVisible | Op::Disjoint => 1.0,
        _ => 0.3,
    };
    pattern.predicates.iter().filter(is_own).map(share).product()
}
