//! Rough sizes for the elements of a pattern, from the store's counts and from samples of its
//! columns. Nothing is kept between plans, so there are no statistics to fall out of date.

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{Records, Snapshot, Value};
use foldhash::HashMap;

use super::{Condition, Expr, Op, Pattern, PatternEdge, PatternNode, Slot, Slots};
use crate::query::functions::{self, Key};

/// Added to every count, so that a plan made for an empty table still suits it once it has grown.
const HEADROOM: f64 = 100.0;

/// How many hops an unbounded walk is expected to take.
const TYPICAL_HOPS: u64 = 4;

const SAMPLE_ROWS: u32 = 256;

/// What it costs to find a row through an index, in rows scanned.
const INDEX_COST: f64 = 4.0;

pub struct NodeEstimate {
    /// The nodes of its tables.
    pub count: f64,
    /// The share of those with its labels.
    pub labelled: f64,
    /// The share of those that pass its own predicates.
    pub selectivity: f64,
    /// The cost of a scan, as a share of that of reading them all.
    pub scanned: f64,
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
    pub is_indexed: bool,
    /// The share of the nodes that it finds.
    pub share: f64,
}

pub struct EdgeEstimate {
    /// The edges that it could match, twice each if it has no direction.
    pub count: f64,
    pub selectivity: f64,
    /// As [`NodeEstimate::scanned`].
    pub scanned: f64,
}

impl NodeEstimate {
    pub fn new(node: &PatternNode, pattern: &Pattern, snapshot: &Snapshot, samples: bool) -> Self {
        let tables = || node.tables.iter().filter_map(|&table| snapshot.nodes(table).ok());
        let count = HEADROOM + tables().map(|table| f64::from(table.count())).sum::<f64>();
        let labelled = node.other_labels(snapshot.catalog()).first().map_or(1.0, |label| {
            let having: u64 = tables().map(|table| u64::from(table.count_with_label(label))).sum();
            (HEADROOM / 2.0 + having as f64) / count
        });
        let is_key = |name: &str| {
            let mut used =
                tables().filter(|table| table.schema().column(name).is_some()).peekable();
            used.peek().is_some()
                && used.all(|table| table.schema().key_column().is_some_and(|k| *k.name == *name))
        };
        let source = Source { records: tables().map(|table| &***table).collect(), samples };
        let mut seeks: Vec<_> = (pattern.predicates.iter().enumerate())
            .filter_map(|(predicate, expr)| {
                let condition = Condition::of(expr, node.slot).filter(Condition::is_seek)?;
                let (inputs, is_key) = (condition.value.inputs(), is_key(&condition.key));
                let is_indexed = source.is_indexed(&condition.key);
                let share = source.share(expr, node.slot);
                Some(Seek { condition, predicate, inputs, is_key, is_indexed, share })
            })
            .collect();
        seeks.sort_by(|a, b| {
            let rank = |seek: &Seek| (!seek.is_key, !seek.is_indexed);
            rank(a).cmp(&rank(b)).then(a.share.total_cmp(&b.share))
        });
        let (selectivity, scanned) = source.shares(node.slot, pattern);
        Self { count, labelled, selectivity, scanned, seeks }
    }
}

impl EdgeEstimate {
    pub fn new(edge: &PatternEdge, pattern: &Pattern, snapshot: &Snapshot, samples: bool) -> Self {
        let (mut count, mut source) = (HEADROOM, Source { records: Vec::new(), samples });
        for set in &edge.sets {
            let Ok(edges) = snapshot.edges(set.id) else { continue };
            count += f64::from(edges.count()) * edge.hop.crossings(*set).count() as f64;
            source.records.push(edges);
        }
        let (selectivity, scanned) = source.shares(edge.hop.edge, pattern);
        Self { count, selectivity, scanned }
    }

    /// The matches of the edge at each of `nodes` nodes, before any predicate.
    pub fn fan_out(&self, edge: &PatternEdge, nodes: f64) -> f64 {
        let degree = self.count / nodes;
        edge.repeat.as_ref().map_or(degree, |repeat| {
            (1..=repeat.max.min(TYPICAL_HOPS)).map(|hops| degree.powi(hops as i32)).sum()
        })
    }
}

/// The inputs of each predicate that orders two elements of the pattern.
pub fn comparisons(pattern: &Pattern) -> Vec<Slots> {
    use BinaryOp::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let introduced: Slots = pattern.introduced().into_iter().collect();
    let orders =
        |p: &&Expr| matches!(p.op, Op::Binary(Less | LessOrEqual | Greater | GreaterOrEqual));
    let inputs = pattern.predicates.iter().filter(orders).map(|p| &p.inputs() & &introduced);
    inputs.filter(|inputs| inputs.len() > 1).collect()
}

/// The tables or sets that an element could be in.
struct Source<'a> {
    records: Vec<&'a Records>,
    samples: bool,
}

impl Source<'_> {
    fn is_indexed(&self, property: &str) -> bool {
        let columns = self.records.iter().map(|records| records.schema()).filter_map(|schema| {
            schema.column(property).map(|column| schema.is_indexed(column.id))
        });
        columns.reduce(|all, next| all && next).unwrap_or(false)
    }

    /// The share of elements that pass the predicates which read no other part of the pattern, and
    /// the relative cost of finding those.
    fn shares(&self, element: Slot, pattern: &Pattern) -> (f64, f64) {
        let introduced = pattern.introduced();
        let is_own = |predicate: &&Expr| {
            let inputs = predicate.inputs();
            inputs.contains(&element)
                && introduced.iter().all(|slot| *slot == element || !inputs.contains(slot))
        };
        let (mut passing, mut indexed) = (1.0, INDEX_COST);
        for predicate in pattern.predicates.iter().filter(is_own) {
            let share = self.share(predicate, element);
            let is_indexed = match Condition::of(predicate, element) {
                Some(condition) => self.is_indexed(&condition.key),
                None => predicate.op == Op::Visible,
            };
            passing *= share;
            indexed *= if is_indexed { share } else { 1.0 };
        }
        (passing, indexed.min(1.0))
    }

    fn share(&self, predicate: &Expr, element: Slot) -> f64 {
        let condition = Condition::of(predicate, element).filter(|_| self.samples);
        let is_timed = || self.records.iter().any(|records| records.schema().validity.is_some());
        condition.and_then(|condition| self.sampled(&condition)).unwrap_or_else(|| match predicate
            .op
        {
            Op::Binary(BinaryOp::Equal) => 0.02,
            Op::Binary(BinaryOp::In | BinaryOp::StartsWith) => 0.1,
            Op::Visible if is_timed() => 0.1,
            Op::Binary(BinaryOp::NotEqual) | Op::Visible | Op::EndsVisible | Op::Disjoint => 1.0,
            _ => 0.3,
        })
    }

    /// Tests evenly spread rows of the largest table against a literal or, for an equality with
    /// something not yet known, against one another.
    fn sampled(&self, condition: &Condition) -> Option<f64> {
        let records = self.records.iter().max_by_key(|records| records.count())?;
        let column = records.column(records.schema().column(&condition.key)?.id)?;
        let sample = || {
            let rows = (0..records.bound()).step_by((records.bound() / SAMPLE_ROWS) as usize | 1);
            column.gather(&rows.filter(|row| records.is_live(*row)).collect::<Vec<_>>()).ok()
        };
        let (hits, tries) = match &condition.value.op {
            // A time is left out, since the column's values would have to be converted to match it.
            Op::Constant(literal)
                if matches!(literal, Value::Int(_)) || literal.as_time().is_none() =>
            {
                let test = |value: &Value| functions::binary(condition.op, value, literal).ok();
                let sample = sample()?;
                (sample.iter().filter(|v| test(v) == Some(true.into())).count(), sample.len())
            }
            _ if condition.op == BinaryOp::Equal => {
                let (sample, mut seen, mut pairs) = (sample()?, HashMap::default(), 0);
                for value in sample.iter().filter(|value| !value.is_null()) {
                    let earlier = seen.entry(Key(value)).or_insert(0);
                    pairs += *earlier;
                    *earlier += 1;
                }
                (pairs, sample.len() * sample.len() / 2)
            }
            _ => return None,
        };
        Some((hits as f64 + 0.5) / (tries as f64 + 1.0))
    }
}
