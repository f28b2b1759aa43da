//! The past of a result's communities: how a new fit carries it on, and the calls that show it.

use ballroom_storage::{Array, ColumnType, Data, Snapshot, Transaction, Value};

use super::analysis::Fitted;
use super::arguments::{Columns, signature_columns, to_columns};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::maintain::history::{self, Entry, Retention};
use crate::maintain::{Identified, identify};
use crate::results::{Definition, Summary};

/// What a new fit takes over from the result of the same call, if there is one.
#[derive(Default)]
pub(super) struct Succession {
    pub next_id: u64,
    /// The result that it follows.
    former: Option<Summary>,
    /// Only communities have a past.
    identified: Option<Identified>,
    /// The fit's own numbers for them.
    labels: Vec<Option<u32>>,
}

/// The summary of the result `name`, if this call made it.
fn former(snapshot: &Snapshot, name: &str, call: &Definition) -> Result<Option<Summary>> {
    match snapshot.catalog().result(name) {
        Some(old) if Definition::of(old)? == *call => Summary::of(snapshot, name).map(Some),
        _ => Ok(None),
    }
}

impl Succession {
    /// Replaces the values of a fit that has communities with their stable ids.
    pub fn of(
        fitted: &mut Fitted,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<Self> {
        let Some(labels) = fitted.values.as_i64().filter(|_| fitted.value_type == ColumnType::Int)
        else {
            return Ok(Self::default());
        };
        let label = |at: usize| (!fitted.values.is_null(at)).then(|| labels[at] as u32);
        let labels = (0..labels.len()).map(label).collect();
        Self::with(fitted, labels, snapshot, name, call)
    }

    /// Does it again if the result that it follows has changed since, and says whether it had.
    pub fn catch_up(
        &mut self,
        fitted: &mut Fitted,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<bool> {
        if self.identified.is_none() || former(snapshot, name, call)? == self.former {
            return Ok(false);
        }
        *self = Self::with(fitted, std::mem::take(&mut self.labels), snapshot, name, call)?;
        Ok(true)
    }

    fn with(
        fitted: &mut Fitted,
        labels: Vec<Option<u32>>,
        snapshot: &Snapshot,
        name: &str,
        call: &Definition,
    ) -> Result<Self> {
        let former = former(snapshot, name, call)?;
        let mut next_id = former.map_or(0, |former| former.next_id);
        let followed = former.map(|_| (snapshot, name));
        let labelled = fitted.projection.nodes.ids().zip(labels.iter().copied());
        let identified = identify(labelled, followed, &mut next_id)?;
        let ids = identified.ids.iter();
        fitted.values = Array {
            data: Data::Int(ids.clone().map(|id| id.unwrap_or(0) as i64).collect()),
            valid: Some(ids.map(Option::is_some).collect()),
        };
        Ok(Self { next_id, former, identified: Some(identified), labels })
    }

    /// Gives the result that has just been stored its past, which `before` holds, and adds to that.
    pub fn write(
        &self,
        transaction: &mut Transaction,
        before: &Snapshot,
        name: &str,
        call: &Definition,
        time: Option<i64>,
    ) -> Result<()> {
        let Some(Identified { clusters, events, changed, .. }) = &self.identified else {
            return Ok(());
        };
        for blob in history::BLOBS.into_iter().filter(|_| self.former.is_some()) {
            let bytes = before.result_blob(name, blob)?.unwrap_or_default();
            transaction.set_result_blob(name, blob, &bytes)?;
        }
        let (blob, bytes) = clusters.to_blob();
        transaction.set_result_blob(name, blob, &bytes)?;
        let entry = Entry { time, events, memberships: changed, previous_commit: 0 };
        entry.write(transaction, name, &Retention::of(call))
    }
}

/// A procedure that takes the name of a result with communities, and perhaps a node.
pub(super) struct Past {
    name: &'static str,
    pub usage: &'static str,
    pub purpose: &'static str,
    pub columns: Columns,
    takes_node: bool,
}

pub(super) static PASTS: [Past; 2] = [
    Past {
        name: "community_events",
        usage: "community_events('result')",
        purpose: "lists the births, splits, merges and deaths of a result's communities",
        columns: &[
            ("commit", Yield::Int),
            ("committed_at", Yield::Any),
            ("time", Yield::Any),
            ("kind", Yield::String),
            ("community", Yield::Int),
            ("other", Yield::Int),
            ("size", Yield::Int),
        ],
        takes_node: false,
    },
    Past {
        name: "community_history",
        usage: "community_history('result', node)",
        purpose: "lists the communities that a node has been in",
        columns: &[
            ("commit", Yield::Int),
            ("committed_at", Yield::Any),
            ("time", Yield::Any),
            ("community", Yield::Int),
        ],
        takes_node: true,
    },
];

impl Past {
    fn misuse(&self) -> Error {
        let rest = if self.takes_node { " and a node" } else { "" };
        Error::new(ErrorKind::Argument, format!("`{}` takes the name of a result{rest}", self.name))
            .with_hint(format!("write {}", self.usage))
    }
}

impl Procedure for &'static Past {
    fn name(&self) -> &str {
        self.name
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        if arguments.len() != 1 + usize::from(self.takes_node) {
            return Err(self.misuse());
        }
        let columns = signature_columns(self.columns);
        Ok(Signature { columns, writes: false, reads_whole_graph: false })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        let (snapshot, span) = (access.current(), arguments[0].span);
        let Value::String(name) = &arguments[0].value else { return Err(self.misuse().at(span)) };
        Definition::of_communities(snapshot.catalog(), name).at(span)?;
        let rows = match arguments.get(1).map(|node| (&node.value, node.span)) {
            None => history::events(snapshot, name, context)?,
            Some((Value::Node(node), _)) => history::of_node(snapshot, name, *node, context)?,
            Some((Value::Null, _)) => Vec::new(),
            Some((_, span)) => return Err(self.misuse().at(span)),
        };
        Ok(to_columns(self.columns.len(), rows))
    }
}
