//! Stored link models, kept ready from one statement to the next, and the function `link_score`.

use std::sync::Arc;

use ballroom_engines::logistic::sigmoid;
use ballroom_storage::{Snapshot, Value};

use super::learner::{Learner, SCORER_BLOB, TYPE_BLOB};
use super::predictor::Predictor;
use super::revising::Ready;
use super::{PREDICT_LINKS, Wanted};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

use crate::procedures::projection::Scope;
use crate::results::Definition;

/// A stored model, and the call that made it.
pub(super) struct Stored<'a> {
    pub learner: Learner,
    /// Its own subgraph and links, unless the call names others.
    pub scope: Scope<'a>,
    pub wanted: Wanted,
    bytes: Vec<u8>,
}

impl<'a> Stored<'a> {
    pub fn read(scope: &Scope<'a>, name: &str, wanted: &Wanted) -> Result<Self> {
        let blame = |error| scope.options.blame("model", error);
        let mut definition = Definition::named(scope.snapshot.catalog(), name).map_err(blame)?;
        let blob = |blob| scope.snapshot.result_blob(name, blob);
        let Some((bytes, edge_type)) = blob(SCORER_BLOB)?.zip(blob(TYPE_BLOB)?) else {
            let message =
                format!("`{name}` was made by `{}`: it predicts no links", definition.procedure);
            return Err(scope.options.refuse("model", message));
        };
        let is_learnt = |option: &str| !matches!(option, "store" | "maintain" | "top" | "percent");
        definition.options.retain(|option, _| is_learnt(option));
        let mut options = PREDICT_LINKS.recall(&definition.options, scope.options.span())?;
        let edge_type = Some(String::from_utf8_lossy(&edge_type).into());
        let wanted = wanted.or(Wanted { edge_type, ..Wanted::read(&mut options)? });
        let learner = Learner::read(&mut options)?;
        Ok(Self { learner, scope: scope.or_subgraph_of(&definition), wanted, bytes })
    }
}

/// A stored model, ready to score the graph as it is now. If it `is_for_named` nodes alone, it may
/// be an earlier one that has been revised.
pub(super) fn load(
    scope: &Scope,
    name: &str,
    wanted: &Wanted,
    is_for_named: bool,
) -> Result<Arc<Predictor>> {
    let subgraph = scope.subgraph.as_ref().map(|(name, _)| name);
    let Wanted { edge_type, directed, repeats } = wanted;
    let key = format!("links {:?}", (name, subgraph, edge_type, directed, repeats));
    let revise =
        |ready: &Ready, own: &Snapshot, writes: Option<&[_]>| ready.revised(scope, own, writes);
    let revise = is_for_named.then_some(&revise as _);
    let ready = scope.context.cache().follow(key, scope.snapshot, scope.context, revise, || {
        let Stored { learner, scope, wanted, bytes } = Stored::read(scope, name, wanted)?;
        learner.restore(&scope, name, &bytes, &wanted)
    })?;
    Ok(ready.predictor.clone())
}

/// `link_score('name', a, b)`: null unless the model's edge type could join the two nodes.
pub(crate) fn link_score(
    arguments: &[Value],
    snapshot: &Snapshot,
    context: &Context,
) -> Result<Value> {
    let is_node = |value: &Value| matches!(value, Value::Node(_) | Value::Null);
    let (name, ends) = match arguments {
        [Value::Null, ..] => return Ok(Value::Null),
        [Value::String(name), a, b] if is_node(a) && is_node(b) => (name, (a, b)),
        _ => {
            let given: Vec<_> = arguments.iter().map(Value::type_name).collect();
            let message = format!(
                "link_score() takes the name of a link model and two nodes, not ({})",
                given.join(", ")
            );
            return Err(Error::new(ErrorKind::Type, message));
        }
    };
    context.check_cancelled()?;
    let scope = Scope { snapshot, subgraph: None, options: &Options::default(), context };
    let predictor = load(&scope, name, &Wanted::default(), true)?;
    let model = &predictor.model;
    let (&Value::Node(a), &Value::Node(b)) = ends else { return Ok(Value::Null) };
    let pair =
        predictor.index(a).zip(predictor.index(b)).map(|pair| model.candidates().orient(pair));
    let pair = pair.filter(|&(a, b)| a != b && model.candidates().fits(a, b));
    Ok(pair.map_or(Value::Null, |(a, b)| sigmoid(model.scorer().score_pair(a, b).into()).into()))
}
