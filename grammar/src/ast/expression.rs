//! Expressions.

use super::{Name, PathPattern, Query, TimeClause};
use crate::Span;

/// An expression with its place. Equality ignores places, except those of patterns and clauses.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// Where it was written, any parentheses around it included.
    pub span: Span,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

/// The forms of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// `42`, `0x2A` or `0o52`. A minus directly before a number is part of it.
    Integer(i64),
    /// `1.5` or `1e3`; always finite.
    Float(f64),
    /// `'text'` or `"text"`, with its escapes resolved.
    String(String),
    /// `$name` or `$0`, without the `$`.
    Parameter(String),
    /// `name`
    Variable(String),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `{key: value}`
    Map(Vec<(Name, Expr)>),
    /// `subject.key`
    Property(Box<Expr>, Name),
    /// `subject[index]`
    Index(Box<Expr>, Box<Expr>),
    /// `list[from..to]`
    Slice {
        /// What is cut.
        list: Box<Expr>,
        /// The first position.
        from: Option<Box<Expr>>,
        /// One past the last position.
        to: Option<Box<Expr>>,
    },
    /// `subject:A:B`
    HasLabels(Box<Expr>, Vec<Name>),
    /// An operator with one operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator with two operands.
    ///
    /// `a < b < c` arrives as `a < b AND b < c`. A run of `AND`, of `OR` or of `XOR` arrives as a
    /// balanced tree with its operands in order, so that its length costs no depth.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `name(a, b)` or `name(DISTINCT a)`, be it a function or an aggregate.
    Function {
        /// As written, such as `toLower` or `date.truncate`.
        name: Name,
        /// Whether `DISTINCT` came first.
        distinct: bool,
        /// The arguments.
        arguments: Vec<Expr>,
    },
    /// `count(*)`
    CountStar,
    /// `CASE ... END`
    Case(Box<Case>),
    /// `[x IN list WHERE filter | projection]`
    ListComprehension(Box<Iteration>, Option<Box<Expr>>),
    /// `all(x IN list WHERE filter)` and its kin.
    Quantified(Quantifier, Box<Iteration>),
    /// `reduce(sum = 0, x IN list | sum + x)`
    Reduce(Box<Reduce>),
    /// `[(a)-->(b) WHERE filter | projection]`
    PatternComprehension(Box<PatternComprehension>),
    /// `(a)-->(b)` as a predicate, or `shortestPath((a)-[*]-(b))` as a value.
    Pattern(Box<PathPattern>),
    /// `variable {.key, other: value, .*}`
    MapProjection(Box<Expr>, Vec<MapProjectionItem>),
    /// `EXISTS { ... }` and its kin. A bare pattern inside arrives as a query of one `MATCH`.
    Subquery(SubqueryKind, Box<Query>),
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `NOT x`
    Not,
    /// `-x`
    Negate,
    /// `+x`
    Plus,
    /// `x IS NULL`
    IsNull,
    /// `x IS NOT NULL`
    IsNotNull,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `OR`
    Or,
    /// `XOR`
    Xor,
    /// `AND`
    And,
    /// `=`
    Equal,
    /// `<>` or `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `IN`
    In,
    /// `STARTS WITH`
    StartsWith,
    /// `ENDS WITH`
    EndsWith,
    /// `CONTAINS`
    Contains,
    /// `=~`
    Matches,
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Modulo,
    /// `^`
    Power,
}

/// As it is written.
impl std::fmt::Display for BinaryOp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Or => "OR",
            Self::Xor => "XOR",
            Self::And => "AND",
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "IN",
            Self::StartsWith => "STARTS WITH",
            Self::EndsWith => "ENDS WITH",
            Self::Contains => "CONTAINS",
            Self::Matches => "=~",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulo => "%",
            Self::Power => "^",
        })
    }
}

/// `CASE [subject] WHEN a THEN b ... [ELSE otherwise] END`
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// What each `WHEN` is compared with. Without it each `WHEN` is a predicate.
    pub subject: Option<Expr>,
    /// Each `WHEN` with its `THEN`.
    pub branches: Vec<(Expr, Expr)>,
    /// The `ELSE`.
    pub otherwise: Option<Expr>,
}

/// `variable IN list [WHERE filter]`
#[derive(Clone, Debug, PartialEq)]
pub struct Iteration {
    /// Names each element in turn.
    pub variable: Name,
    /// The elements.
    pub list: Expr,
    /// The `WHERE`.
    pub filter: Option<Expr>,
}

/// How many elements must satisfy a predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// Every one.
    All,
    /// At least one.
    Any,
    /// Not one.
    None,
    /// Exactly one.
    Single,
}

/// `reduce(accumulator = initial, variable IN list | step)`
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    /// Names the value so far.
    pub accumulator: Name,
    /// The value before the first element.
    pub initial: Expr,
    /// Names each element in turn.
    pub variable: Name,
    /// The elements.
    pub list: Expr,
    /// The next value.
    pub step: Expr,
}

/// `[path time WHERE filter | projection]`
#[derive(Clone, Debug, PartialEq)]
pub struct PatternComprehension {
    /// What is matched.
    pub path: PathPattern,
    /// `AS OF` or `DURING`.
    pub time: Option<TimeClause>,
    /// The `WHERE`.
    pub filter: Option<Expr>,
    /// The element that each match gives.
    pub projection: Expr,
}

/// One part of a map projection.
#[derive(Clone, Debug, PartialEq)]
pub enum MapProjectionItem {
    /// `.*`
    AllProperties,
    /// `.key`
    Property(Name),
    /// `key: value`. A bare `variable` arrives as `variable: variable`.
    Entry(Name, Expr),
}

/// What a subquery in an expression makes of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    /// `EXISTS { ... }`
    Exists,
    /// `COUNT { ... }`
    Count,
    /// `COLLECT { ... }`
    Collect,
}
