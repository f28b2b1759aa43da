//! Plans: what the binder builds and the executor runs.
//!
//! A [`Plan`] is a list of stages, each of which ends before the next begins, so a clause sees all
//! the writes of those before it and none of those after. Most stages are pipelines, whose steps
//! hand each batch of rows straight on to the next step and at last to a sink:
//!
//! ```text
//! MATCH (a:P {id: 7})-[:K]->(b) WHERE b.age > 30 RETURN b.city, count(*)
//!
//! Seek (a:P) by id = 7  >  Expand (a)-[:K]->(b)  >  Filter b.age > 30  >  Aggregate
//! ```
//!
//! Edge types, properties and labels other than tables' names stay names until the plan runs,
//! because an earlier stage may create them.

mod builder;
mod disjoint;
mod estimate;
mod explain;
mod expression;
mod join;
mod order;
mod pattern;
mod prune;
mod shortcuts;
mod sieve;
mod subgraph;

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{BinaryOp, Direction, Shortest};
use ballroom_storage::{NodeTableId, Value};

pub use builder::Builder;
pub use explain::{Line, explain};
pub use expression::{
    AggregateFunction, Expr, GraphFunction, Op, Shared, Slot, SlotNames, Slots, TypedColumn,
};
pub use join::join;
pub use pattern::{Pattern, PatternEdge, PatternNode};
pub use subgraph::{MemberTest, Sliding, Subgraph, is_observed};

use crate::call::{Procedure, Signature};
use crate::error::{Error, ErrorKind, Result};

pub struct Plan {
    pub stages: Vec<Stage>,
    /// The columns of its result. A plan with none is run for its writes, or for its row count.
    pub outputs: Vec<Slot>,
}

pub struct Stage {
    pub kind: StageKind,
    /// The slots that later stages read.
    pub keep: Slots,
}

pub enum StageKind {
    Pipeline(Pipeline),
    Update(Updates),
    Merge(Box<Merge>),
    Call(Call),
    /// For each row, the rows of each branch in turn, whose results go to `outputs`. Without
    /// outputs the row itself passes on.
    Apply {
        branches: Vec<Plan>,
        outputs: Vec<Slot>,
    },
}

pub struct Pipeline {
    pub steps: Vec<Step>,
    pub sink: Sink,
    /// Which of the sink's rows are wanted.
    pub page: Page,
}

/// One streaming operator. Each gives the rows made from one input row before those of the next.
pub struct Step {
    pub kind: StepKind,
    /// The slots that later steps read. It computes and carries no others.
    pub keep: Slots,
}

pub enum StepKind {
    ScanNodes(NodeScan),
    ScanEdges(EdgeScan),
    Ends(Ends),
    Expand(Expand),
    Degree(Degree),
    Walk(Walk),
    /// Keeps the rows where every one is true.
    Filter(Vec<Expr>),
    Project(Vec<(Slot, Expr)>),
    Unwind(Expr, Slot),
    Optional(Optional),
    /// A statement's first call, if it can yield as it goes.
    Feed(Box<Call>),
}

/// For each row, the nodes of one table or of all.
pub struct NodeScan {
    pub node: End,
    /// A label that they must have.
    pub label: Option<Arc<str>>,
    /// If set, only nodes that satisfy this equality or `IN`, though perhaps not all do: it is
    /// exact only for a table's key.
    pub seek: Option<Condition>,
    pub narrowing: Narrowing,
}

/// For each row, the edges that could match a hop.
pub struct EdgeScan {
    pub hop: Hop,
    pub left: Option<NodeTableId>,
    pub right: Option<NodeTableId>,
    pub narrowing: Narrowing,
}

/// What lets a scan use an index.
#[derive(Default)]
pub struct Narrowing {
    /// The instant, or the two bounds, of a window that must see each element.
    pub window: Vec<Expr>,
    /// Comparisons that a later filter repeats, so the scan is free to ignore them.
    pub hints: Vec<Condition>,
}

/// `element.key op value`, where the value does not depend on the element.
#[derive(Clone)]
pub struct Condition {
    pub key: Arc<str>,
    pub op: BinaryOp,
    pub value: Expr,
}

/// A node that a step finds, and the table that it must be in.
#[derive(Clone, Copy)]
pub struct End {
    pub slot: Slot,
    pub table: Option<NodeTableId>,
}

/// The edges that a step follows.
#[derive(Clone)]
pub struct Hop {
    pub edge: Slot,
    /// Empty for any type.
    pub types: Vec<Arc<str>>,
    /// `Right` leads away from the step's first node.
    pub direction: Direction,
    pub span: Span,
}

/// The two nodes of a known edge, in each orientation that the hop allows.
pub struct Ends {
    pub hop: Hop,
    pub left: End,
    pub right: End,
}

/// One hop from a known node.
#[derive(Clone)]
pub struct Expand {
    pub from: Slot,
    pub hop: Hop,
    pub to: End,
    /// Whether `to` is known too, so that the step closes a cycle.
    pub is_closing: bool,
    pub meeting: Option<Meeting>,
    pub sieve: Option<Sieve>,
    /// Whether it may be rewritten to give fewer rows, where the sink cannot tell.
    pub takes_shortcuts: bool,
}

/// A second hop that must lead to the same new node. It starts at a node that changes no more
/// often from row to row than the first hop's does.
#[derive(Clone)]
pub struct Meeting {
    pub from: Slot,
    pub hop: Hop,
}

/// Tests that a hop applies itself. They read only its two nodes, so they can be applied once to all
/// its lists.
#[derive(Clone)]
pub struct Sieve {
    pub tests: Vec<Expr>,
    /// Hops with the same name follow the same edges under the same tests, and share those lists.
    pub name: Slot,
}

/// The rows from which a hop has a match, with the number of matches in the slot of its edge.
pub struct Degree {
    pub expand: Expand,
    /// Edges that fill other places in the pattern, and so are no match.
    pub taken: Vec<Slot>,
    /// What a match must pass. They read only the hop's own edge and nodes.
    pub tests: Vec<Expr>,
    /// A second hop from the same node, so that pairs of matches are counted. There are then no `tests`,
    /// and no edge but its own among `taken`.
    pub other: Option<Expand>,
}

/// Several hops from a known node, with no edge twice. The hop's slot gets the list of edges.
pub struct Walk {
    pub expand: Expand,
    pub repeat: Repeat,
    /// Whether it runs from the pattern's right to its left, so that its list must be reversed.
    pub is_backward: bool,
    /// Whether one row for each node that it can reach will do, in place of one for each walk.
    pub gives_ends_once: bool,
}

#[derive(Clone)]
pub struct Repeat {
    pub min: u64,
    pub max: u64,
    pub shortest: Option<Shortest>,
    /// Holds each edge in turn for `filters`.
    pub each: Slot,
    pub filters: Vec<Expr>,
}

/// The rows of `steps`, and with nulls each row that gives none.
pub struct Optional {
    pub steps: Vec<Step>,
    /// Carries the position of each input row through `steps`.
    pub origin: Slot,
    pub introduced: Vec<Slot>,
}

pub enum Sink {
    /// The rows as they come.
    Collect,
    /// A row for each distinct key, in order of first appearance. `DISTINCT` has no aggregates.
    Group { keys: Vec<Slot>, aggregates: Vec<Aggregation> },
    /// A stable sort.
    Sort(Vec<SortKey>),
}

pub struct Aggregation {
    pub slot: Slot,
    pub function: AggregateFunction,
    pub distinct: bool,
    pub args: Vec<Expr>,
    pub span: Span,
}

pub struct SortKey {
    pub slot: Slot,
    pub descending: bool,
}

/// `SKIP` and `LIMIT`, which depend on no row.
#[derive(Default)]
pub struct Page {
    pub skip: Option<Expr>,
    pub limit: Option<Expr>,
}

impl Page {
    /// Whether it takes every row.
    pub fn is_whole(&self) -> bool {
        self.skip.is_none() && self.limit.is_none()
    }
}

/// The value of a `SKIP` or a `LIMIT`.
pub fn row_count(value: &Value, clause: &str, span: Span) -> Result<usize> {
    let found = match value {
        Value::Int(count) => match usize::try_from(*count) {
            Ok(count) => return Ok(count),
            Err(_) => count.to_string(),
        },
        other => format!("this {}", other.type_name()),
    };
    let message = format!("{clause} takes an integer that is not negative, not {found}");
    Err(Error::new(ErrorKind::Syntax, message).at(span))
}

/// The writes of one clause.
#[derive(Default)]
pub struct Updates {
    pub items: Vec<Update>,
    /// Whether a row may read what the one before it wrote, so that they must go one at a time.
    pub is_sequential: bool,
    /// The one element that they write and read, so that rows with different ones need no order.
    pub sole_subject: Option<Slot>,
}

pub struct Update {
    pub kind: UpdateKind,
    /// As each kind describes.
    pub args: Vec<Expr>,
    pub span: Span,
}

pub enum UpdateKind {
    /// \[map of properties\]
    CreateNode { node: Slot, labels: Vec<Arc<str>> },
    /// \[map of properties, source, target\]
    CreateEdge { edge: Slot, edge_type: Arc<str> },
    /// \[path\]: names what was created.
    NamePath(Slot),
    /// \[element, value\]
    SetProperty(Arc<str>),
    /// \[element, map or element\]
    SetProperties { replace: bool },
    /// \[node\]
    SetLabels { labels: Vec<Arc<str>>, present: bool },
    /// \[node, edge, path or list of them\]
    Delete { detach: bool },
}

impl UpdateKind {
    /// The slot that it fills.
    pub fn made(&self) -> Option<Slot> {
        match self {
            Self::CreateNode { node: slot, .. }
            | Self::CreateEdge { edge: slot, .. }
            | Self::NamePath(slot) => Some(*slot),
            _ => None,
        }
    }
}

pub struct Merge {
    pub matcher: Pipeline,
    pub create: Updates,
    pub on_create: Updates,
    pub on_match: Updates,
}

pub struct Call {
    pub procedure: Arc<dyn Procedure>,
    pub signature: Signature,
    pub arguments: Vec<CallArgument>,
    /// Whether an argument depends on the row. If none does, the call runs once per statement.
    pub is_per_row: bool,
    /// The position of each yielded column, and its slot. With none, rows pass through unchanged.
    pub yields: Vec<(usize, Slot)>,
    pub span: Span,
}

pub struct CallArgument {
    pub value: Expr,
    /// For a map written out: each key, its span and its value's span.
    pub entries: Vec<(Arc<str>, Span, Span)>,
}

impl Stage {
    /// Whether a snapshot is all that it needs.
    pub fn only_reads(&self) -> bool {
        match &self.kind {
            StageKind::Pipeline(_) => true,
            StageKind::Apply { branches, .. } => branches.iter().all(Plan::only_reads),
            StageKind::Update(_) | StageKind::Merge(_) | StageKind::Call(_) => false,
        }
    }
}

impl Plan {
    pub fn only_reads(&self) -> bool {
        self.stages.iter().all(Stage::only_reads)
    }
}

impl From<StepKind> for Step {
    fn from(kind: StepKind) -> Self {
        Self { kind, keep: Slots::new() }
    }
}
