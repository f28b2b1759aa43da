//! Stored subgraphs, for those outside a query who need them.

use ballroom_grammar::ast;
use ballroom_storage::Snapshot;

pub(crate) use super::execute::Members;

use super::bind::Binder;
use super::execute::Reader;
use super::plan::Subgraph;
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
    let Some(name) = name else { return reader.whole_graph() };
    let subgraph =
        Binder::new(snapshot, &[], &|expr| reader.constant(expr)).stored_subgraph(name)?;
    reader.members(&subgraph).map_err(|error| Subgraph::blame(name, &error))
}
