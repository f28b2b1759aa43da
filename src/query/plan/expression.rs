//! Bound expressions: names are slots, and every form is an operation with a list of arguments.

use std::collections::BTreeSet;
use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{BinaryOp, Quantifier, SubqueryKind, UnaryOp};
use ballroom_storage::{ColumnType, Value};

use super::{Plan, Subgraph};
use crate::query::functions::{Aggregate, Function};

/// Names a column of a batch. Each slot of a statement is assigned in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    /// Carries the position of each row through a subquery that runs for many at once.
    pub const ORIGIN: Self = Self(u32::MAX);
}

pub type Slots = BTreeSet<Slot>;

#[derive(Clone)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub span: Span,
}

/// What an expression does with its arguments, which the comments list in brackets.
#[derive(Clone, PartialEq)]
pub enum Op {
    Constant(Value),
    Parameter(Arc<str>),
    Slot(Slot),
    List,
    /// \[a value for each key\]
    Map(Vec<Arc<str>>),
    /// \[subject, map of entries, perhaps a map that they override\]: null if the subject is.
    MapProjection,
    /// \[subject\]
    Property(Arc<str>),
    /// \[subject, index\]
    Index,
    /// \[list, from, to\]
    Slice,
    /// \[node or edge\]
    HasLabels(Vec<Arc<str>>),
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// \[value\]: fails unless the column could equal it, and makes dates and times instants.
    Comparable(Arc<TypedColumn>),
    /// \[list\]: [`Op::Comparable`] for each item.
    AllComparable(Arc<TypedColumn>),
    Function(Function),
    Graph(GraphFunction),
    Coalesce,
    /// \[condition, result, condition, result, ..., otherwise\]
    Case,
    /// \[value, body that reads it from the slot\]
    Let(Slot),
    /// \[list, filter, projection\], with each item in the slot.
    Comprehension(Slot),
    /// \[list, predicate\], with each item in the slot.
    Quantified(Quantifier, Slot),
    /// \[initial, list, step\]
    Reduce {
        accumulator: Slot,
        item: Slot,
    },
    /// \[node, edge or list of edges, node, ...\]
    Path,
    /// \[two edges or lists of edges\]: whether they share none.
    Disjoint,
    /// \[element, instant\] or \[element, from, to\]: whether the window sees the element itself.
    Visible,
    /// The same arguments, for an edge: whether the window sees both its ends.
    EndsVisible,
    /// \[element\]
    InSubgraph(Shared<Subgraph>),
    /// \[the slots that the plan reads\]
    Subquery(SubqueryKind, Shared<Plan>),
    /// Only while binding: a projection moves each one into its sink.
    Aggregate {
        function: AggregateFunction,
        distinct: bool,
    },
}

/// A typed column as comparisons know it.
#[derive(PartialEq)]
pub struct TypedColumn {
    /// As a message shows it, such as `Paper.id`.
    pub name: String,
    pub column_type: ColumnType,
}

/// A function that reads the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphFunction {
    Id,
    ElementId,
    Labels,
    Type,
    Keys,
    Properties,
    StartNode,
    EndNode,
    Nodes,
    Relationships,
    /// Its three arguments come as one list.
    LinkScore,
}

impl GraphFunction {
    pub const ALL: [Self; 11] = [
        Self::Id,
        Self::ElementId,
        Self::Labels,
        Self::Type,
        Self::Keys,
        Self::Properties,
        Self::StartNode,
        Self::EndNode,
        Self::Nodes,
        Self::Relationships,
        Self::LinkScore,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::ElementId => "elementId",
            Self::Labels => "labels",
            Self::Type => "type",
            Self::Keys => "keys",
            Self::Properties => "properties",
            Self::StartNode => "startNode",
            Self::EndNode => "endNode",
            Self::Nodes => "nodes",
            Self::Relationships => "relationships",
            Self::LinkScore => "link_score",
        }
    }

    /// What its argument must be, for messages.
    pub fn takes(self) -> &'static str {
        match self {
            Self::Id | Self::ElementId => "a node or an edge",
            Self::Labels => "a node",
            Self::Type | Self::StartNode | Self::EndNode => "an edge",
            Self::Keys | Self::Properties => "a node, an edge or a map",
            Self::Nodes | Self::Relationships => "a path",
            Self::LinkScore => "the name of a link model and two nodes",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum AggregateFunction {
    /// Of rows if it has no argument, else of values that are not null.
    Count,
    Other(Aggregate),
}

/// Plans inside an expression, which equal only themselves.
pub struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Equality ignores places.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.args == other.args
    }
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Self>>, span: Span) -> Self {
        Self { op, args: args.into(), span }
    }

    pub fn constant(value: impl Into<Value>, span: Span) -> Self {
        Self::new(Op::Constant(value.into()), [], span)
    }

    pub fn slot(slot: Slot, span: Span) -> Self {
        Self::new(Op::Slot(slot), [], span)
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let span = left.span.to(right.span);
        Self::new(Op::Binary(op), [left, right], span)
    }

    /// This expression as the one argument of `op`.
    pub fn wrap(self, op: Op) -> Self {
        let span = self.span;
        Self::new(op, [self], span)
    }

    pub fn as_slot(&self) -> Option<Slot> {
        match self.op {
            Op::Slot(slot) => Some(slot),
            _ => None,
        }
    }

    /// Whether it is made of literals and parameters alone, with no arithmetic that could fail.
    pub fn is_given(&self) -> bool {
        use Op::{AllComparable, Comparable, Constant, List, Parameter};
        !self.contains(|op| {
            !matches!(op, Constant(_) | Parameter(_) | List | Comparable(_) | AllComparable(_))
        })
    }

    /// The first part, outermost first, that passes a test.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.args.iter().find_map(|arg| arg.find(test)) }
    }

    pub fn contains(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.find(&|part| test(&part.op)).is_some()
    }

    /// Whether the same row of the same graph always gives the same value.
    pub fn is_deterministic(&self) -> bool {
        self.find(&Self::is_volatile).is_none()
    }

    /// Whether this very operation draws a random number or reads the clock.
    pub fn is_volatile(&self) -> bool {
        matches!(&self.op, Op::Function(function) if !function.is_deterministic(self.args.len()))
    }

    /// The slots that it reads from its row.
    pub fn inputs(&self) -> Slots {
        let mut slots = Slots::new();
        self.add_inputs(&mut slots);
        slots
    }

    pub fn add_inputs(&self, slots: &mut Slots) {
        self.args.iter().for_each(|arg| arg.add_inputs(slots));
        match self.op {
            Op::Slot(slot) => _ = slots.insert(slot),
            Op::Let(own) | Op::Comprehension(own) | Op::Quantified(_, own) => {
                slots.remove(&own);
            }
            Op::Reduce { accumulator, item } => {
                slots.remove(&accumulator);
                slots.remove(&item);
            }
            _ => {}
        }
    }

    /// Appends the operands of a run of `AND`, in order.
    pub fn split_conjunction(self, conjuncts: &mut Vec<Self>) {
        if self.op == Op::Binary(BinaryOp::And) {
            self.args.into_iter().for_each(|arg| arg.split_conjunction(conjuncts));
        } else {
            conjuncts.push(self);
        }
    }
}

/// The slots of one statement, with a name for each that `EXPLAIN` shows.
#[derive(Default)]
pub struct SlotNames(Vec<Option<Arc<str>>>);

impl SlotNames {
    pub fn add(&mut self, name: Option<&str>) -> Slot {
        self.0.push(name.map(Arc::from));
        Slot(self.0.len() as u32 - 1)
    }

    pub fn name(&self, slot: Slot) -> String {
        self.0[slot.0 as usize].as_deref().map_or_else(|| format!("#{}", slot.0), str::to_owned)
    }
}
