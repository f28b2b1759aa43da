//! Runs a load: plans it, tries it until its guesses hold, and reports it.

use ballroom_grammar::ast::Name;
use ballroom_storage::{Transaction, Value};

use super::attempt::{Load, Outcome};
use super::counted;
use super::edges::EdgeLoad;
use super::ends::Ends;
use super::nodes::NodeLoad;
use super::plan::{Plan, read_validity};
use super::source::{Clues, EndClues, Extent, Setback, Source, Typing};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::query::WriteCounts;

/// The options whose values are names of columns.
const COLUMN_OPTIONS: &[&str] = &["key", "source", "target", "valid_at", "valid_from", "valid_to"];

/// Loads the source that `open` gives into `table`, which is made if need be.
pub(super) fn load<S: Source>(
    table: &Name,
    open: impl FnOnce(&Clues) -> Result<S>,
    options: &mut Options,
    transaction: &mut Transaction,
    context: &Context,
) -> Result<WriteCounts> {
    let snapshot = transaction.current();
    let schema = snapshot.catalog().table(&table.text).cloned();
    let ends = Ends::from_options(table, options, snapshot)?;
    let validity = read_validity(options)?;

    let mut names: Vec<_> =
        schema.iter().flat_map(|s| &s.columns).map(|c| c.name.to_string()).collect();
    for given in options.given().iter().filter(|given| COLUMN_OPTIONS.contains(&&*given.name)) {
        if let Value::String(name) = &given.value {
            names.push(name.to_string());
        }
    }
    let is_key =
        |end: usize, text: &str| ends.as_ref().is_some_and(|ends| ends.is_key(end, text, snapshot));
    let end_clues = ends.as_ref().map(|ends| EndClues { are_new: ends.are_new(), is_key: &is_key });
    let source = &open(&Clues { names, ends: end_clues })?;

    let mut load: Box<dyn Load> = match ends {
        Some(ends) => Box::new(EdgeLoad::new(&table.text, schema, ends, source, options)?),
        None => Box::new(NodeLoad::new(&table.text, schema, source, options)?),
    };
    load.plan().set_validity(validity, options)?;
    let timeless_before = count_timeless(&table.text, transaction)?;
    let outcome = run(&mut *load, source, transaction)?;

    let plan = load.plan();
    context.notice(format!(
        "loaded {} from {} into {}",
        outcome.summary,
        source.name(),
        describe(plan)
    ));
    outcome
        .notices
        .into_iter()
        .chain(outcome.skipped.notices())
        .for_each(|notice| context.notice(notice));
    let timeless = count_timeless(&table.text, transaction)?.saturating_sub(timeless_before);
    if timeless > 0 {
        let rows = counted(timeless, "row");
        context
            .notice(format!("`{table}` has a null start in {rows}, which every time clause sees"));
    }
    Ok(outcome.counts)
}

fn run(load: &mut dyn Load, source: &dyn Source, transaction: &mut Transaction) -> Result<Outcome> {
    // Each inference on the whole file widens a type, and the types are few.
    const MOST_ATTEMPTS: usize = 30;
    let mut extent = Extent::Start;
    for _ in 0..MOST_ATTEMPTS {
        let savepoint = transaction.savepoint();
        match load.infer(source, extent).and_then(|()| load.attempt(source, transaction)) {
            Ok(outcome) => return Ok(outcome),
            Err(Setback::Failure(error)) => return Err(error),
            Err(Setback::WrongGuess) => extent = Extent::Whole,
            Err(Setback::WrongKey) => {}
        }
        transaction.rollback_to(savepoint);
    }
    Err(Error::new(ErrorKind::File, format!("{} keeps changing as it is read", source.name())))
}

/// The number of rows with a null start, in a table that has a validity.
fn count_timeless(table: &str, transaction: &Transaction) -> Result<u64> {
    let snapshot = transaction.current();
    let catalog = snapshot.catalog();
    if catalog.table(table).is_none_or(|schema| schema.validity.is_none()) {
        return Ok(0);
    }
    if let Some(nodes) = catalog.node_table(table) {
        return Ok(snapshot.nodes(nodes.id)?.count_timeless()?);
    }
    let sets = catalog.edge_table(table).into_iter().flat_map(|edges| &edges.sets);
    sets.map(|set| Ok(snapshot.edges(set.id)?.count_timeless()?)).sum()
}

/// The table, with the types that were chosen for it.
fn describe(plan: &Plan) -> String {
    let is_guessed = |position: &&usize| plan.fields[**position].typing == Typing::Guessed;
    let column = |&position: &usize| {
        format!("{} {}", plan.fields[position].name, plan.stored_type(position))
    };
    let columns: Vec<_> = plan.properties.iter().filter(is_guessed).map(column).collect();
    let table =
        format!("{}table `{}`", if plan.schema.is_none() { "the new " } else { "" }, plan.table);
    if columns.is_empty() { table } else { format!("{table} ({})", columns.join(", ")) }
}
