//! The variables that a clause can see, and what is known of their values.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_storage::{EdgeSet, NodeTableId, Value};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::syntax;
use crate::error::Result;
use crate::query::plan::{Expr, Slot, TypedColumn};

/// What a value is, unless it is null.
#[derive(Clone, PartialEq)]
pub enum Type {
    Any,
    Bool,
    Int,
    Float,
    String,
    List(Box<Type>),
    Map,
    /// With the tables that it could be in, if they are known.
    Node(Option<Vec<NodeTableId>>),
    Edge(Option<Vec<EdgeSet>>),
    Path,
    /// A value read from a typed column. Only comparisons hold it to that type.
    Stored(Arc<TypedColumn>),
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::String(_) => Self::String,
            _ => Self::Any,
        }
    }

    pub fn list_of(item: Self) -> Self {
        Self::List(Box::new(item))
    }

    /// The type that all of these have, if there is one.
    pub fn common(types: impl IntoIterator<Item = Self>) -> Self {
        let merge = |a: Self, b: Self| match (&a, &b) {
            _ if a == b => a,
            (Self::Node(_), Self::Node(_)) => Self::Node(None),
            (Self::Edge(_), Self::Edge(_)) => Self::Edge(None),
            _ => Self::Any,
        };
        types.into_iter().reduce(merge).unwrap_or(Self::Any)
    }

    /// The type of a list's items.
    pub fn item(&self) -> Self {
        match self {
            Self::List(item) => (**item).clone(),
            _ => Self::Any,
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Any | Self::Stored(_))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any | Self::Stored(_) => "a value",
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Float => "a float",
            Self::String => "a string",
            Self::List(_) => "a list",
            Self::Map => "a map",
            Self::Node(_) => "a node",
            Self::Edge(_) => "an edge",
            Self::Path => "a path",
        })
    }
}

/// A bound expression with its type.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub kind: Type,
}

impl Typed {
    /// Fails if the type is known and is not `expected`, which `test` recognises.
    pub fn require(self, expected: &str, test: impl Fn(&Type) -> bool) -> Result<Self> {
        if self.kind.is_unknown() || test(&self.kind) {
            return Ok(self);
        }
        Err(syntax(format!("expected {expected}, but this is {}", self.kind), self.expr.span))
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub slot: Slot,
    pub kind: Type,
}

impl Variable {
    pub fn read(&self, span: Span) -> Typed {
        Typed { expr: Expr::slot(self.slot, span), kind: self.kind.clone() }
    }
}

/// Variables in the order of their declaration. A dump can name a great many, so they are indexed.
#[derive(Clone, Default)]
pub struct Variables {
    list: Vec<Variable>,
    positions: HashMap<String, SmallVec<[usize; 1]>>,
}

impl Variables {
    /// A later one hides an earlier one of the same name.
    fn named(&self, name: &str) -> Option<&Variable> {
        Some(&self.list[*self.positions.get(name)?.last()?])
    }

    pub fn push(&mut self, variable: Variable) {
        self.positions.entry(variable.name.clone()).or_default().push(self.list.len());
        self.list.push(variable);
    }

    pub fn truncate(&mut self, len: usize) {
        for variable in self.list.drain(len..) {
            self.positions.entry(variable.name).or_default().pop();
        }
    }
}

impl Deref for Variables {
    type Target = [Variable];

    fn deref(&self) -> &[Variable] {
        &self.list
    }
}

/// For their slots and types: their names must stay.
impl DerefMut for Variables {
    fn deref_mut(&mut self) -> &mut [Variable] {
        &mut self.list
    }
}

impl Extend<Variable> for Variables {
    fn extend<I: IntoIterator<Item = Variable>>(&mut self, variables: I) {
        variables.into_iter().for_each(|variable| self.push(variable));
    }
}

impl FromIterator<Variable> for Variables {
    fn from_iter<I: IntoIterator<Item = Variable>>(variables: I) -> Self {
        let mut all = Self::default();
        all.extend(variables);
        all
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Variables,
    /// Those of the query around a subquery, which no `WITH` drops.
    pub outer: Vec<Variable>,
}

impl Scope {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.named(name).or_else(|| self.outer.iter().rfind(|outer| outer.name == name))
    }

    pub fn resolve(&self, name: &str, span: Span) -> Result<&Variable> {
        self.get(name).ok_or_else(|| {
            syntax(format!("the variable `{name}` is not defined"), span)
                .suggesting(name, self.all().map(|variable| &variable.name))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Variable> {
        self.outer.iter().chain(self.variables.iter())
    }

    /// The scope of a subquery that sees everything in this one.
    pub fn nested(&self) -> Self {
        Self { variables: Variables::default(), outer: self.all().cloned().collect() }
    }
}
