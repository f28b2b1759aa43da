//! `CALL community_events` and `CALL community_history`.

use ballroom_storage::Value;

use super::arguments::{Columns, signature_columns, to_columns};
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::maintain::history;
use crate::results::Definition;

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
