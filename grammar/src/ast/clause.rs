//! Queries and their clauses.

use super::{Expr, Name, PathPattern, TimeClause};
use crate::Span;

/// One sequence of clauses, or several joined by `UNION`.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// At least one.
    pub branches: Vec<Branch>,
    /// Whether they are joined by `UNION ALL`. The parser refuses a mix of the two kinds.
    pub union_all: bool,
    /// Where it was written.
    pub span: Span,
}

/// `[USE subgraph] clause...`
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The subgraph that its patterns see.
    pub subgraph: Option<Name>,
    /// At least one, in any order: which orders make sense is for the binder to say.
    pub clauses: Vec<Clause>,
    /// Where it was written.
    pub span: Span,
}

/// A clause with its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    /// What it does.
    pub kind: ClauseKind,
    /// Where it was written.
    pub span: Span,
}

/// The forms of a clause.
#[derive(Clone, Debug, PartialEq)]
pub enum ClauseKind {
    /// `[OPTIONAL] MATCH`
    Match(Box<Match>),
    /// `UNWIND list AS variable`
    Unwind(Expr, Name),
    /// `WITH`
    With(Box<Projection>),
    /// `RETURN`
    Return(Box<Projection>),
    /// `CREATE path, ...`
    Create(Vec<PathPattern>),
    /// `MERGE`
    Merge(Box<Merge>),
    /// `SET item, ...`
    Set(Vec<SetItem>),
    /// `REMOVE item, ...`
    Remove(Vec<RemoveItem>),
    /// `[DETACH] DELETE target, ...`
    Delete {
        /// Whether a node's edges go with it.
        detach: bool,
        /// Nodes, edges or paths.
        targets: Vec<Expr>,
    },
    /// `FOREACH (variable IN list | clause...)`, whose clauses all write.
    Foreach(Name, Expr, Vec<Clause>),
    /// `CALL procedure(...)`. A standalone call is a query of this clause alone.
    Call(Box<Call>),
    /// `CALL [(imports)] { query }`
    Subquery(Imports, Box<Query>),
    /// `LOAD CSV`
    LoadCsv(Box<LoadCsv>),
}

/// `[OPTIONAL] MATCH path, ... [time] [WHERE filter]`
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// Whether a row with no match is kept, with nulls.
    pub optional: bool,
    /// At least one.
    pub paths: Vec<PathPattern>,
    /// `AS OF` or `DURING`.
    pub time: Option<TimeClause>,
    /// The `WHERE`.
    pub filter: Option<Expr>,
}

/// What follows `WITH` or `RETURN`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projection {
    /// Whether repeated rows are dropped.
    pub distinct: bool,
    /// The place of a leading `*`.
    pub star: Option<Span>,
    /// The columns after any `*`.
    pub items: Vec<ProjectionItem>,
    /// The `ORDER BY`.
    pub order: Vec<SortKey>,
    /// The `SKIP`.
    pub skip: Option<Expr>,
    /// The `LIMIT`.
    pub limit: Option<Expr>,
    /// The `WHERE`, which only `WITH` can have.
    pub filter: Option<Expr>,
}

/// `expr [AS alias]`
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectionItem {
    /// The column's values.
    pub expr: Expr,
    /// The name after `AS`.
    pub alias: Option<Name>,
    /// The column's name: the alias, else a bare variable's name, else the expression as written.
    pub column: String,
}

/// `expr [ASC | DESC]`
#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    /// What is compared.
    pub expr: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// `MERGE path [ON CREATE SET ...] [ON MATCH SET ...]`
#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    /// What is found or made.
    pub path: PathPattern,
    /// The items of every `ON CREATE SET`.
    pub on_create: Vec<SetItem>,
    /// The items of every `ON MATCH SET`.
    pub on_match: Vec<SetItem>,
}

/// One assignment of a `SET`.
#[derive(Clone, Debug, PartialEq)]
pub enum SetItem {
    /// `subject.key = value`
    Property(Expr, Name, Expr),
    /// `variable = map`
    Replace(Name, Expr),
    /// `variable += map`
    Update(Name, Expr),
    /// `variable:A:B`
    Labels(Name, Vec<Name>),
}

/// One removal of a `REMOVE`.
#[derive(Clone, Debug, PartialEq)]
pub enum RemoveItem {
    /// `subject.key`
    Property(Expr, Name),
    /// `variable:A:B`
    Labels(Name, Vec<Name>),
}

/// `CALL procedure(arguments) [YIELD ... [WHERE filter]]`
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Its name, dots included.
    pub procedure: Name,
    /// `None` if there were no parentheses.
    pub arguments: Option<Vec<Expr>>,
    /// The `YIELD`.
    pub yields: Option<Yield>,
    /// The `WHERE` after the `YIELD`.
    pub filter: Option<Expr>,
}

/// The columns taken from a procedure.
#[derive(Clone, Debug, PartialEq)]
pub enum Yield {
    /// `YIELD *`, with the place of the `*`.
    All(Span),
    /// `YIELD column [AS alias], ...`
    Items(Vec<YieldItem>),
}

/// `column [AS alias]`
#[derive(Clone, Debug, PartialEq)]
pub struct YieldItem {
    /// The procedure's name for it.
    pub column: Name,
    /// The name after `AS`.
    pub alias: Option<Name>,
}

/// The outer variables that a `CALL` subquery sees.
#[derive(Clone, Debug, PartialEq)]
pub enum Imports {
    /// `CALL { ... }`: those that a leading `WITH` names.
    ByWith,
    /// `CALL (*) { ... }`
    All,
    /// `CALL (a, b) { ... }`
    Named(Vec<Name>),
}

/// `LOAD CSV [WITH HEADERS] FROM file AS variable [FIELDTERMINATOR delimiter]`
#[derive(Clone, Debug, PartialEq)]
pub struct LoadCsv {
    /// Whether rows are maps keyed by the first row, and not lists.
    pub with_headers: bool,
    /// The path.
    pub file: Expr,
    /// Names each row in turn.
    pub variable: Name,
    /// The `FIELDTERMINATOR`.
    pub delimiter: Option<Expr>,
}
