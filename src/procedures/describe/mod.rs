//! `CALL describe_communities`: what each community is, in words.

mod captions;
mod description;
mod groups;
mod terms;

use std::sync::Arc;

use ballroom_storage::{Map, Value};

pub(super) use self::captions::Captions;
pub(super) use self::description::Description;
pub(super) use self::groups::{Groups, Wording, project, type_name};
use super::arguments::{Arguments, Columns, feature_names, signature_columns, to_columns};
use super::projection::Scope;
use crate::access::Access;
use crate::call::{Argument, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::options::{Given, Options};

pub(super) const COLUMNS: Columns = &[
    ("community", Yield::Any),
    ("size", Yield::Int),
    ("types", Yield::Any),
    ("terms", Yield::List),
    ("members", Yield::List),
    ("first", Yield::Any),
    ("last", Yield::Any),
];

pub(super) struct Describe;

impl Describe {
    pub const USAGE: &str = "describe_communities('name', {options})";
    pub const PURPOSE: &str = "says what each community is: its terms, members and time span";
    pub const OPTIONS: &[&str] = &["features", "caption", "top"];

    fn read(given: Vec<Given>) -> Result<(Options, Wording)> {
        let mut options = Options::new("`describe_communities`", Self::OPTIONS, given)?;
        let wording = Wording {
            features: feature_names(&mut options)?,
            caption: options.string("caption")?,
            top: options.integer("top", 1..=1000)?.unwrap_or(Wording::USUAL_TOP),
        };
        Ok((options, wording))
    }

    fn misuse() -> Error {
        let message = "`describe_communities` takes the name of a result or a property";
        Error::new(ErrorKind::Argument, message).with_hint(format!("write {}", Self::USAGE))
    }
}

impl Procedure for Describe {
    fn name(&self) -> &str {
        "describe_communities"
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        if arguments.is_empty() {
            return Err(Self::misuse());
        }
        Self::read(Arguments::read(Self::USAGE, arguments.iter().flatten())?.options)?;
        let columns = signature_columns(COLUMNS);
        Ok(Signature { columns, writes: false, reads_whole_graph: true })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        let Arguments { name, options } = Arguments::read(Self::USAGE, arguments)?;
        let (name, span) = name.ok_or_else(Self::misuse)?;
        let (options, wording) = Self::read(options)?;
        let whole =
            Scope { snapshot: access.current(), subgraph: None, options: &options, context };

        let result = Groups::definition(whole.snapshot, &name).at(span)?;
        let scope = result.as_ref().map_or(whole.clone(), |result| whole.or_subgraph_of(result));
        let weight = result.and_then(|result| result.string("weight"));
        let (projection, adjacency) = project(&scope, weight.as_deref()).at(span)?;
        let groups = Groups::named(&scope, &projection, &name).at(span)?;
        let descriptions = groups.describe(&scope, &projection, &adjacency, &wording)?;
        Ok(to_columns(COLUMNS.len(), descriptions.into_iter().map(row)))
    }
}

fn row(description: Description) -> Vec<Value> {
    let Description { community, size, types, terms, members, first, last } = description;
    let types: Map = types.into_iter().map(|(name, count)| (name, count.into())).collect();
    let list = |texts: Vec<Arc<str>>| Value::List(texts.into_iter().map(Value::String).collect());
    vec![community, size.into(), types.into(), list(terms), list(members), first, last]
}
