//! What the procedures that work on a subgraph have in common.

use std::sync::Arc;

use ballroom_engines::{Adjacency, metrics};
use ballroom_grammar::Span;
use ballroom_storage::{Array, ColumnType, Data, Map, Snapshot, Value};

use super::arguments::{Arguments, Columns};
use super::projection::{Projection, Scope};
use crate::call::{Argument, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::maintain::history::Retention;
use crate::maintain::{Maintainer, Update};
use crate::options::{Given, Options};
use crate::results::Definition;

/// The columns that a storing call yields before those of its own.
pub(super) const SUMMARY: Columns = &[
    ("name", Yield::String),
    ("nodes", Yield::Int),
    ("edges", Yield::Int),
    ("seconds", Yield::Float),
];

pub(super) type OptionNames = &'static [&'static str];

/// A procedure called as `name('subgraph', {options})`.
pub(super) struct Analysis {
    pub name: &'static str,
    pub purpose: &'static str,
    /// The names of its options, in groups that analyses share.
    pub options: &'static [OptionNames],
    pub columns: Columns,
    /// What it adds to [`SUMMARY`].
    pub summary: Columns,
    /// Reads and checks the options, which needs no database.
    pub prepare: fn(&mut Options) -> Result<Box<dyn Job>>,
}

/// An analysis with its options settled.
pub(super) trait Job {
    /// Its columns.
    fn rows(&self, scope: &Scope) -> Result<Vec<Vec<Value>>>;

    /// What `store` keeps. Only an analysis that lists that option is asked.
    fn fit(&self, _scope: &Scope) -> Result<Fitted> {
        Err(Error::new(ErrorKind::Internal, "this procedure has nothing to store"))
    }

    /// What keeps the stored result current, if anything can. It is asked often, so a new one should
    /// load nothing until its first update.
    fn maintainer(&self, _snapshot: &Snapshot) -> Result<Option<Box<dyn Maintainer>>> {
        Ok(None)
    }

    /// A maintainer for what [`Job::fit`] has just given, with community ids, all below `next_id`,
    /// in place of its labels. Working state is built here, before the write lock is taken.
    fn start(
        &self,
        scope: &Scope,
        _fitted: &mut Fitted,
        _next_id: u64,
    ) -> Result<Option<Box<dyn Maintainer>>> {
        self.maintainer(scope.snapshot)
    }
}

impl<'a> Scope<'a> {
    /// The subgraph of a maintained result, as the commit leaves it.
    pub(super) fn during(update: &Update<'a>) -> Self {
        let subgraph = update.now.subgraph.map(|name| (name.clone(), Span::default()));
        let Update { now, options, context, .. } = *update;
        Self { snapshot: now.snapshot, subgraph, options, context }
    }
}

/// A value for each node of a projection, and the model behind them.
pub(super) struct Fitted {
    pub projection: Projection,
    pub value_type: ColumnType,
    pub values: Array,
    pub blobs: Vec<(&'static str, Vec<u8>)>,
    /// One value for each of [`Analysis::summary`].
    pub summary: Vec<Value>,
}

impl Fitted {
    /// A result with `count` communities. A node whose label is not below that is in none.
    pub fn communities(
        projection: Projection,
        adjacency: &Adjacency,
        labels: Vec<u32>,
        count: u32,
        blobs: Vec<(&'static str, Vec<u8>)>,
    ) -> Self {
        let modularity = metrics::modularity(adjacency, &labels, 1.0);
        Self { blobs, ..Self::labelled(projection, labels, count, modularity) }
    }

    /// The same, if their modularity is known.
    pub fn labelled(projection: Projection, labels: Vec<u32>, count: u32, modularity: f64) -> Self {
        let values = Array {
            data: Data::Int(labels.iter().map(|&label| label.into()).collect()),
            valid: Some(labels.iter().map(|&label| label < count).collect()),
        };
        let summary = vec![count.into(), modularity.into()];
        Self { projection, value_type: ColumnType::Int, values, blobs: Vec::new(), summary }
    }

    /// The columns `node` and its value, for the nodes that have one.
    pub fn into_columns(self) -> Vec<Vec<Value>> {
        let nodes = self.projection.nodes.ids().map(Value::Node);
        let (nodes, values) = nodes.zip(self.values.iter()).filter(|(_, v)| !v.is_null()).unzip();
        vec![nodes, values]
    }
}

/// One call of an analysis, checked as far as it can be without the database.
pub(super) struct Call {
    pub analysis: &'static Analysis,
    pub subgraph: Option<(Arc<str>, Span)>,
    pub options: Options,
    pub store: Option<Arc<str>>,
    pub maintain: bool,
    pub job: Box<dyn Job>,
}

impl Call {
    pub fn new(
        analysis: &'static Analysis,
        subgraph: Option<(Arc<str>, Span)>,
        mut options: Options,
    ) -> Result<Self> {
        let store = options.string("store")?;
        if store.as_deref() == Some("") {
            return Err(options.refuse("store", "a result's name cannot be empty"));
        }
        let maintain = options.boolean("maintain")?.unwrap_or(false);
        Retention::read(&mut options)?;
        for (option, is_given) in
            [("maintain", maintain), ("keep_history", options.has("keep_history"))]
        {
            if is_given && store.is_none() {
                return Err(options
                    .refuse(option, format!("option `{option}` applies only to a stored result"))
                    .with_hint("add store: 'name'"));
            }
        }
        let job = (analysis.prepare)(&mut options)?;
        Ok(Self { analysis, subgraph, options, store, maintain, job })
    }

    /// The call that a statement makes. Whether it writes was settled when that was bound.
    pub fn of_statement(
        analysis: &'static Analysis,
        arguments: &[Argument],
        signature: &Signature,
    ) -> Result<Self> {
        let Arguments { name, options } = Arguments::read(&analysis.usage(), arguments)?;
        let call = Self::new(analysis, name, analysis.accept(options)?)?;
        match ["store", "write"].into_iter().find(|it| call.options.has(it) && !signature.writes) {
            Some(option) => Err(call
                .options
                .refuse(option, format!("option `{option}` cannot depend on the row"))
                .with_hint("write the name out, or pass it as a parameter")),
            None => Ok(call),
        }
    }

    pub fn scope<'a>(&'a self, snapshot: &'a Snapshot, context: &'a Context) -> Scope<'a> {
        Scope { snapshot, subgraph: self.subgraph.clone(), options: &self.options, context }
    }

    pub fn definition(&self) -> Definition {
        let given = self.options.given().iter();
        Definition {
            procedure: self.analysis.name.into(),
            subgraph: self.subgraph.as_ref().map(|(name, _)| name.clone()),
            options: given.map(|option| (option.name.clone(), option.value.clone())).collect(),
        }
    }
}

impl Analysis {
    pub fn usage(&self) -> String {
        format!("{}('subgraph', {{options}})", self.name)
    }

    pub fn option_names(&self) -> Vec<&'static str> {
        self.options.concat()
    }

    /// Takes the options of a call, and refuses any that it does not have.
    pub fn accept(&self, given: Vec<Given>) -> Result<Options> {
        Options::new(&self.title(), &self.option_names(), given)
    }

    /// The options of a stored call, whose errors point at `span`.
    pub fn recall(&self, options: &Map, span: Span) -> Result<Options> {
        Options::of_map(&self.title(), &self.option_names(), options, span)
    }

    fn title(&self) -> String {
        format!("`{}`", self.name)
    }
}
