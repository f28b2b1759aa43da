//! `CALL nearest('property', node_or_vector, {options})`

use std::sync::Arc;

use ballroom_engines::nearest::Metric;
use ballroom_storage::{NodeId, Snapshot, Value};

use super::arguments::{Columns, given, set, signature_columns};
use crate::access::Access;
use crate::call::{Argument, Lookup, Procedure, Signature, Yield};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Locate, Result};
use crate::nearest::{self, NearestOptions};
use crate::options::Options;
use crate::reading::describe;

pub(super) const COLUMNS: Columns = &[("node", Yield::Node), ("score", Yield::Float)];

pub(super) struct Nearest;

impl Nearest {
    pub const USAGE: &str = "nearest('property', node_or_vector, {options})";
    pub const PURPOSE: &str =
        "finds the nodes whose vectors are nearest to a node's or a given one";
    pub const OPTIONS: &[&str] = &["top", "metric", "label", "subgraph", "exact", "effort"];
}

fn misuse(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, message).with_hint(format!("write {}", Nearest::USAGE))
}

fn property(argument: &Argument) -> Result<&Arc<str>> {
    match &argument.value {
        Value::String(name) => Ok(name),
        other => {
            let found = other.type_name();
            let message = format!("`nearest` takes the name of a property first, not {found}");
            Err(misuse(message).at(argument.span))
        }
    }
}

/// The options as they were given, for errors to point at, and what they mean.
fn options(argument: Option<&Argument>) -> Result<(Options, NearestOptions)> {
    let given = match argument {
        None | Some(Argument { value: Value::Null, .. }) => Vec::new(),
        Some(argument @ Argument { value: Value::Map(map), .. }) => given(map, argument),
        Some(Argument { value, span, .. }) => {
            let message = format!("the options are a map, not {}", value.type_name());
            return Err(misuse(message).at(*span));
        }
    };
    let mut given = Options::new("`nearest`", Nearest::OPTIONS, given)?;
    let mut options = NearestOptions::default();
    set(&mut options.top, given.count("top")?);
    set(&mut options.metric, given.choice("metric", &Metric::NAMES)?);
    set(&mut options.exact, given.boolean("exact")?);
    set(&mut options.effort, given.float("effort")?);
    options.label = given.string("label")?.map(|label| label.to_string());
    options.subgraph = given.string("subgraph")?.map(|name| name.to_string());
    options.validate().map_err(|error| given.locate(error))?;
    Ok((given, options))
}

/// The vector that an argument stands for and the node that it is of, unless there is none.
fn query(
    argument: &Argument,
    (name, metric): (&str, Metric),
    snapshot: &Snapshot,
    context: &Context,
) -> Result<Option<(Vec<f32>, Option<NodeId>)>> {
    let (value, node) = match argument.value {
        Value::Node(node) if !snapshot.nodes(node.table)?.is_live(node.row) => {
            return Err(ballroom_storage::Error::Deleted("node").into());
        }
        Value::Node(node) => (snapshot.node_property(node, name)?, Some(node)),
        ref other => (other.clone(), None),
    };
    let refuse = |flaw: &str| match node {
        Some(node) => {
            let message = format!("`{name}` of {} {flaw}", describe(snapshot, node));
            Error::new(ErrorKind::Argument, message)
        }
        None => Error::new(ErrorKind::Argument, format!("the query {flaw}")),
    };
    let Some(vector) = nearest::as_vector(&value) else {
        if node.is_some() && value.is_null() {
            context.notice(format!("a node without `{name}` has no nearest nodes"));
        }
        return if value.is_null() {
            Ok(None)
        } else {
            Err(refuse(&nearest::not_a_vector(&value)))
        };
    };
    match nearest::flaw(&vector, metric) {
        None => Ok(Some((vector.into_owned(), node))),
        // Such a node is never found either, and one of them should not fail a query over all.
        Some(_) if node.is_some() && vector.iter().all(|&number| number == 0.0) => {
            context.notice(format!("a node whose `{name}` is all zeros has no nearest by cosine"));
            Ok(None)
        }
        Some(flaw) => Err(refuse(flaw)),
    }
}

impl Lookup for Nearest {
    fn call_rows(
        &self,
        rows: &[Vec<Argument>],
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<(Vec<u32>, Vec<Vec<Value>>)> {
        let (mut origins, mut nodes, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        let are_alike = |a: &Vec<Argument>, b: &Vec<Argument>| {
            a[0].value == b[0].value && a.get(2).map(|it| &it.value) == b.get(2).map(|it| &it.value)
        };
        let mut positions = 0..;
        for alike in rows.chunk_by(are_alike) {
            let (name, (given, options)) = (property(&alike[0][0])?, options(alike[0].get(2))?);
            nearest::check_property(snapshot, name).at(alike[0][0].span)?;
            let mut queries = Vec::with_capacity(alike.len());
            for (row, position) in alike.iter().zip(&mut positions) {
                let query = query(&row[1], (name, options.metric), snapshot, context);
                queries.extend(query.at(row[1].span)?.map(|(it, node)| (position, it, node)));
            }
            for queries in queries.chunk_by(|a, b| a.1.len() == b.1.len()) {
                let vectors: Vec<_> =
                    queries.iter().map(|(_, it, node)| (&it[..], *node)).collect();
                let width = vectors[0].0.len();
                let found = nearest::search(snapshot, name, &vectors, width, &options, context);
                let found = found.map_err(|error| given.locate(error))?;
                for (at, &(position, ..)) in queries.iter().enumerate() {
                    nodes.extend(found.nodes(at).iter().map(|&node| Value::Node(node)));
                    scores.extend(found.scores(at).iter().map(|&score| Value::Float(score)));
                    origins.resize(nodes.len(), position);
                }
            }
        }
        Ok((origins, vec![nodes, scores]))
    }
}

impl Procedure for Nearest {
    fn name(&self) -> &str {
        "nearest"
    }

    fn bind(&self, arguments: &[Option<Argument>]) -> Result<Signature> {
        if !(2..=3).contains(&arguments.len()) {
            return Err(misuse("`nearest` takes the name of a property, and a node or a vector"));
        }
        arguments[0].as_ref().map(property).transpose()?;
        options(arguments.get(2).and_then(Option::as_ref))?;
        let columns = signature_columns(COLUMNS);
        Ok(Signature { columns, writes: false, reads_whole_graph: false })
    }

    fn call(
        &self,
        arguments: &[Argument],
        _: &Signature,
        access: &mut Access,
        context: &Context,
    ) -> Result<Vec<Vec<Value>>> {
        Ok(self.call_rows(&[arguments.to_vec()], access.current(), context)?.1)
    }

    fn as_lookup(&self) -> Option<&dyn Lookup> {
        Some(self)
    }
}
