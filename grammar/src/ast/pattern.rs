//! Graph patterns and the time clauses that limit them.

use super::{Expr, Name};
use crate::Span;

/// `[variable =] (start)-[edge]->(node)...`
#[derive(Clone, Debug, PartialEq)]
pub struct PathPattern {
    /// Names the whole path.
    pub variable: Option<Name>,
    /// Set if the path is inside `shortestPath(...)` or `allShortestPaths(...)`.
    pub shortest: Option<Shortest>,
    /// The leftmost node.
    pub start: NodePattern,
    /// Each edge with the node to its right.
    pub steps: Vec<(EdgePattern, NodePattern)>,
    /// Where it was written.
    pub span: Span,
}

/// Which of the shortest paths are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shortest {
    /// `shortestPath`
    One,
    /// `allShortestPaths`
    All,
}

/// `(variable:Label {key: value} WHERE filter)`
#[derive(Clone, Debug, PartialEq)]
pub struct NodePattern {
    /// Names the node.
    pub variable: Option<Name>,
    /// The node has all of these.
    pub labels: Vec<Name>,
    /// `:A|B`: unless there are none, the node has at least one of these.
    pub any_label: Vec<Name>,
    /// A map literal or a parameter.
    pub properties: Option<Expr>,
    /// The `WHERE` inside the parentheses.
    pub filter: Option<Expr>,
    /// Where it was written.
    pub span: Span,
}

/// `-[variable:A|B*1..3 {key: value} WHERE filter]->`
#[derive(Clone, Debug, PartialEq)]
pub struct EdgePattern {
    /// Names the edge, or the list of edges if there is a `length`.
    pub variable: Option<Name>,
    /// The edge has one of these types; any type if there are none.
    pub types: Vec<Name>,
    /// Which way it points.
    pub direction: Direction,
    /// Set if a `*` was written.
    pub length: Option<Length>,
    /// A map literal or a parameter.
    pub properties: Option<Expr>,
    /// The `WHERE` inside the brackets.
    pub filter: Option<Expr>,
    /// Where it was written.
    pub span: Span,
}

/// Which way an edge pattern points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `-->`
    Right,
    /// `<--`
    Left,
    /// `--` or `<-->`
    Either,
}

/// The inclusive bounds of a variable-length pattern. `*` is `1..`, and `*3` is `3..3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Length {
    /// The fewest edges.
    pub min: u64,
    /// The most edges.
    pub max: Option<u64>,
}

/// A limit in time on what a pattern sees.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeClause {
    /// The instant or period.
    pub kind: TimeClauseKind,
    /// Where it was written.
    pub span: Span,
}

/// The forms of a time clause.
#[derive(Clone, Debug, PartialEq)]
pub enum TimeClauseKind {
    /// `AS OF instant`
    AsOf(Expr),
    /// `DURING start TO end`
    During(Expr, Expr),
    /// `DURING LAST length`
    Last(Expr),
}
