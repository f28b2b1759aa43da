//! The contract between `CALL` and the procedures, which lets neither depend on the other.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_storage::{Array, Snapshot, Value};

use crate::access::Access;
use crate::context::Context;
use crate::error::Result;

/// Something that `CALL` can run.
pub(crate) trait Procedure: Send + Sync {
    fn name(&self) -> &str;

    /// The parameters that stand in for the arguments when a lone call has no brackets.
    fn implicit_arguments(&self) -> &[Arc<str>] {
        &[]
    }

    /// Checks a call as far as can be done before it runs, and says what it yields.
    ///
    /// `arguments` has `None` for each one that depends on the row. Where a map does so only in
    /// some entries, it is given with those entries null.
    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature>;

    /// Runs the call and gives its columns, in the order and of the kinds that `bind` promised in
    /// `signature`.
    fn call(
        &self,
        arguments: &[Argument],
        signature: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>>;

    /// The same procedure, if it is one that looks things up.
    fn as_lookup(&self) -> Option<&dyn Lookup> {
        None
    }

    /// The same procedure, if it is one that reads a file.
    fn as_feed(&self) -> Option<&dyn Feed> {
        None
    }
}

/// A procedure that can yield its one column a little at a time, and needs no database.
pub(crate) trait Feed {
    /// Hands `take` its rows in order, for as long as that says to go on.
    fn feed(
        &self,
        arguments: &[Argument],
        context: &Context,
        take: &mut dyn FnMut(Cells) -> bool,
    ) -> Result<()>;
}

/// Some rows of a file, each of which is a map of its cells or, without names, a list of them.
pub(crate) struct Cells<'a> {
    pub names: Option<&'a [Arc<str>]>,
    /// At least one.
    pub columns: Vec<Array>,
}

impl Cells<'_> {
    pub fn rows(&self) -> impl Iterator<Item = Value> {
        (0..self.columns[0].len()).map(|row| {
            let cells = self.columns.iter().map(|array| array.get(row));
            match self.names {
                Some(names) => Value::Map(Arc::new(names.iter().cloned().zip(cells).collect())),
                None => Value::List(cells.collect()),
            }
        })
    }
}

/// A procedure that only reads and is called often. It takes many rows at once, and is bound without
/// the values of parameters, so that its plan is kept.
pub(crate) trait Lookup {
    /// Runs the call with each row's arguments. Gives the row that each yielded row comes from, in
    /// order, and the columns.
    fn call_rows(
        &self,
        rows: &[Vec<Argument>],
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<(Vec<u32>, Vec<Vec<Value>>)>;
}

/// The procedures that `LOAD CSV` calls, without a header and with one.
pub(crate) const LOAD_CSV: [&str; 2] = ["LOAD CSV", "LOAD CSV WITH HEADERS"];

/// The procedures that a statement can call.
pub(crate) type Procedures = [Arc<dyn Procedure>];

/// One evaluated argument.
#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub value: Value,
    pub span: Span,
    /// For a map written out in the statement: each key, its span and its value's span.
    pub entries: Vec<(Arc<str>, Span, Span)>,
}

/// What one call yields and does.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub columns: Vec<(Arc<str>, Yield)>,
    /// Whether it changes the database. It takes the write lock itself, when it has something to write.
    pub writes: bool,
    /// Whether it works on a whole subgraph, so that an earlier `MATCH` deserves a notice.
    pub reads_whole_graph: bool,
}

/// What a yielded column holds, besides nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Yield {
    Node,
    Int,
    Float,
    String,
    /// A list or a vector.
    List,
    Any,
}
