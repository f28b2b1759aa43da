//! Stored subgraphs, for those outside a query who need them.

use std::sync::Arc;

use ballroom_grammar::ast;
use ballroom_storage::Snapshot;

pub(crate) use super::execute::{Members, Selector, Share};
pub(crate) use super::plan::is_observed;

use super::bind::Binder;
use super::execute::{Reader, window_start};
use super::plan::{GraphFunction, MemberTest, Op, Subgraph};
use crate::context::Context;
use crate::error::Result;

/// Fails unless the definition is deterministic and can be evaluated on this snapshot.
pub(crate) fn check(
    definition: &ast::CreateSubgraph,
    snapshot: &Snapshot,
    context: &Context,
) -> Result<()> {
    let reader = Reader::new(snapshot, context);
    let evaluate = |expr: &_| reader.constant(expr);
    let mut binder = Binder::new(snapshot, &[], &evaluate);
    reader.members(&binder.subgraph(definition)?)?;
    binder.notices().into_iter().for_each(|notice| context.notice(notice));
    Ok(())
}

/// The nodes and edges of the subgraph with this name, or of the whole graph.
pub(crate) fn members(
    snapshot: &Snapshot,
    name: Option<&str>,
    context: &Context,
) -> Result<Members> {
    let reader = Reader::new(snapshot, context);
    match Filter::new(snapshot, name, context)?.0 {
        Some(it) => reader.members(&it).map_err(|error| Subgraph::blame(&it.name, &error)),
        None => reader.whole_graph(),
    }
}

/// A subgraph's definition, or the whole graph, for any snapshot with one version of the catalog.
pub(crate) struct Filter(Option<Subgraph>);

impl Filter {
    pub fn new(snapshot: &Snapshot, name: Option<&str>, context: &Context) -> Result<Self> {
        let reader = Reader::new(snapshot, context);
        let bind =
            |name| Binder::new(snapshot, &[], &|expr| reader.constant(expr)).stored_subgraph(name);
        name.map(bind).transpose().map(Self)
    }

    pub fn name(&self) -> Option<&Arc<str>> {
        self.0.as_ref().map(|subgraph| &subgraph.name)
    }

    /// A sliding window ends at `latest`. Without that it takes all times.
    pub fn selector<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        latest: Option<i64>,
        context: &'a Context<'a>,
    ) -> Result<Selector<'a>> {
        Selector::new(Reader::new(snapshot, context), self.0.as_ref(), latest)
    }

    /// Whether it has `DURING LAST`.
    pub fn slides(&self) -> bool {
        self.0.as_ref().is_some_and(|subgraph| subgraph.sliding.is_some())
    }

    /// The sliding window that ends at `latest`, as the time before its first and its last.
    pub fn window(&self, latest: Option<i64>) -> Result<Option<(i64, i64)>> {
        let sliding = self.0.as_ref().and_then(|subgraph| subgraph.sliding.as_ref()).zip(latest);
        sliding.map(|(sliding, latest)| Ok((window_start(latest, sliding)?, latest))).transpose()
    }

    /// Whether it has a time clause.
    pub fn is_timed(&self) -> bool {
        self.slides() || self.uses(|op| *op == Op::Visible)
    }

    /// Whether it may read a property of this name.
    pub fn reads(&self, property: &str) -> bool {
        self.uses(|op| match op {
            Op::Property(name) => **name == *property,
            Op::Graph(function) => {
                [GraphFunction::Keys, GraphFunction::Properties].contains(function)
            }
            _ => matches!(op, Op::Index | Op::MapProjection),
        })
    }

    /// Whether a pattern names this label or edge type.
    pub fn names(&self, table: &str) -> bool {
        self.tests().any(|test| {
            let labels = test.nodes.iter().flat_map(|(_, labels)| labels);
            labels.chain(test.hop.iter().flat_map(|hop| &hop.types)).any(|name| **name == *table)
        })
    }

    fn uses(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.tests().flat_map(|part| &part.predicates).any(|predicate| predicate.contains(&test))
    }

    fn tests(&self) -> impl Iterator<Item = &MemberTest> {
        self.0.iter().flat_map(|subgraph| &subgraph.tests)
    }
}
