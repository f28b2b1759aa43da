//! The arguments that procedures share: a name, then a map of options, each optional.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_storage::{Map, NodeId, Value};

use crate::call::{Argument, Yield};
use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Given, Options};

/// The names and kinds of the columns that a procedure yields.
pub(super) type Columns = &'static [(&'static str, Yield)];

pub(super) fn signature_columns(columns: Columns) -> Vec<(Arc<str>, Yield)> {
    columns.iter().map(|&(name, kind)| (name.into(), kind)).collect()
}

/// Rows of `width` values, as columns.
pub(super) fn to_columns(
    width: usize,
    rows: impl IntoIterator<Item = Vec<Value>>,
) -> Vec<Vec<Value>> {
    let mut columns = vec![Vec::new(); width];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    columns
}

/// `('name', {options})`, less whatever was left out.
#[derive(Default)]
pub(super) struct Arguments {
    pub name: Option<(Arc<str>, Span)>,
    pub options: Vec<Given>,
}

impl Arguments {
    /// `usage` shows how the procedure is called.
    pub fn read<'a>(
        usage: &str,
        arguments: impl IntoIterator<Item = &'a Argument>,
    ) -> Result<Self> {
        let mut read = Self::default();
        let mut options_seen = false;
        for (position, argument) in arguments.into_iter().enumerate() {
            match &argument.value {
                Value::Null if position < 2 => {}
                Value::String(name) if position == 0 => {
                    read.name = Some((name.clone(), argument.span));
                }
                Value::Map(map) if position < 2 && !options_seen => {
                    options_seen = true;
                    read.options = given(map, argument);
                }
                other => {
                    let message = format!("this {} argument is not expected", other.type_name());
                    let error = Error::new(ErrorKind::Argument, message).at(argument.span);
                    return Err(error.with_hint(format!("write {usage}")));
                }
            }
        }
        Ok(read)
    }
}

/// The seed that every analysis takes.
pub(super) fn seed(options: &mut Options) -> Result<u64> {
    Ok(options.integer("seed", 0..=i64::MAX as u64)?.unwrap_or(0))
}

/// Whether the option `preset` asks for the published method.
pub(super) fn is_paper(options: &mut Options) -> Result<bool> {
    Ok(options.choice("preset", &[("paper", true)])?.unwrap_or(false))
}

/// The names in the option `features`, each once.
pub(super) fn feature_names(options: &mut Options) -> Result<Vec<Arc<str>>> {
    let mut names = options.strings("features")?.unwrap_or_default();
    names.sort();
    names.dedup();
    Ok(names)
}

/// The nodes in the option `source`.
pub(super) fn source_nodes(options: &mut Options) -> Result<Option<Vec<NodeId>>> {
    options.read("source", "a node or a list of nodes", |value| match value {
        Value::Node(node) => Some(vec![*node]),
        list => Vec::from_value(list),
    })
}

/// Replaces a default with what was given, if anything was.
pub(super) fn set<T>(setting: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *setting = given;
    }
}

pub(super) fn given(map: &Map, argument: &Argument) -> Vec<Given> {
    let option = |(name, value): (&Arc<str>, &Value)| {
        let written = argument.entries.iter().find(|(key, ..)| key == name);
        let (name_span, value_span) =
            written.map_or((argument.span, argument.span), |&(_, name, value)| (name, value));
        Given { name: name.clone(), name_span, value: value.clone(), value_span }
    };
    map.iter().map(option).collect()
}
