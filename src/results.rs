//! What the catalog knows of a stored result: the call that made it, and what depends on it.

use std::sync::Arc;

use ballroom_storage::{
    Catalog, Column, ColumnType, Duration, Map, NodeTableId, ResultInfo, Snapshot, Transaction,
    Value,
};
use serde_json::{Value as Json, json};

use crate::convert::FromValue;
use crate::error::{Error, ErrorKind, Result};

/// The options that can name another result, which must stay for this one to be refreshed.
const DEPENDENCY_OPTIONS: [&str; 3] = ["embedding", "model", "features"];

const SUMMARY_BLOB: &str = "summary";

/// The call that made a result. It is stored as JSON.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Definition {
    pub procedure: Arc<str>,
    pub subgraph: Option<Arc<str>>,
    /// The options as they were given, `store` among them.
    pub options: Map,
}

impl Definition {
    pub fn of(result: &ResultInfo) -> Result<Self> {
        let read = |json: Json| {
            let Value::Map(options) = from_json(&json["options"])? else { return None };
            Some(Self {
                procedure: json["procedure"].as_str()?.into(),
                subgraph: json["subgraph"].as_str().map(Arc::from),
                options: Arc::unwrap_or_clone(options),
            })
        };
        serde_json::from_slice(&result.definition).ok().and_then(read).ok_or_else(|| {
            let message = format!("the definition of the result `{}` is damaged", result.name);
            Error::new(ErrorKind::Storage, message)
        })
    }

    /// The definition of the result called `name`, which must exist.
    pub fn named(catalog: &Catalog, name: &str) -> Result<Self> {
        let known = catalog.results().iter().map(|result| &result.name);
        Self::of(catalog.result(name).ok_or_else(|| Error::unknown("result", name, known))?)
    }

    /// [`Definition::named`] for a result that must have communities.
    pub fn of_communities(catalog: &Catalog, name: &str) -> Result<Self> {
        let definition = Self::named(catalog, name)?;
        if catalog.result(name).is_some_and(|result| result.value_type == ColumnType::Int) {
            return Ok(definition);
        }
        let procedure = definition.procedure;
        let message = format!("`{name}` was made by `{procedure}`, and has no communities");
        Err(Error::new(ErrorKind::Argument, message))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let entry = |(name, value): (&Arc<str>, &Value)| match to_json(value) {
            Some(json) => Ok((name.to_string(), json)),
            None => {
                let message = format!("option `{name}` cannot be used with `store`");
                Err(Error::new(ErrorKind::Argument, message))
            }
        };
        let options: Json = self.options.iter().map(entry).collect::<Result<_>>()?;
        let (procedure, subgraph) = (&*self.procedure, self.subgraph.as_deref());
        let json = json!({ "procedure": procedure, "subgraph": subgraph, "options": options });
        Ok(json.to_string().into_bytes())
    }

    /// The value of an option that takes a string.
    pub fn string(&self, option: &str) -> Option<Arc<str>> {
        self.options.get(option).and_then(Arc::from_value)
    }

    pub fn uses_result(&self, name: &str) -> bool {
        let name = Value::from(name);
        let names_it = |option| match self.options.get(option) {
            Some(Value::List(names)) => names.contains(&name),
            value => value == Some(&name),
        };
        DEPENDENCY_OPTIONS.into_iter().any(names_it)
    }
}

/// What is known of every result, whatever made it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub nodes: u64,
    pub edges: u64,
    /// The last commit that the computation saw, or its own if no other came between.
    pub commit: u64,
    pub is_maintained: bool,
    /// Tells this computation from every other, refreshes and rolled-back ones included.
    pub fit: u64,
    /// How many nodes maintenance has left with a value that `refresh` would improve.
    pub stale: u64,
    /// The least community id that has never been used.
    pub next_id: u64,
    /// The latest start among the subgraph's edges.
    pub latest: Option<i64>,
}

impl Summary {
    pub fn of(snapshot: &Snapshot, name: &str) -> Result<Self> {
        let bytes = snapshot.result_blob(name, SUMMARY_BLOB)?.unwrap_or_default();
        let Ok(words) = <[[u8; 8]; 9]>::try_from(bytes.as_chunks().0) else {
            let message = format!("the summary of the result `{name}` is damaged");
            return Err(Error::new(ErrorKind::Storage, message));
        };
        let [nodes, edges, commit, maintained, fit, stale, next_id, is_timed, latest] =
            words.map(u64::from_le_bytes);
        let (is_maintained, latest) = (maintained == 1, (is_timed == 1).then_some(latest as i64));
        Ok(Self { nodes, edges, commit, is_maintained, fit, stale, next_id, latest })
    }

    pub fn write(self, transaction: &mut Transaction, name: &str) -> Result<()> {
        let Self { nodes, edges, commit, is_maintained, fit, stale, next_id, latest } = self;
        let (is_timed, latest) = (latest.is_some().into(), latest.unwrap_or(0) as u64);
        let words =
            [nodes, edges, commit, is_maintained.into(), fit, stale, next_id, is_timed, latest];
        Ok(transaction.set_result_blob(
            name,
            SUMMARY_BLOB,
            words.map(u64::to_le_bytes).as_flattened(),
        )?)
    }
}

/// The results that were computed from the result `name`.
pub(crate) fn dependents(catalog: &Catalog, name: &str) -> Result<Vec<Arc<str>>> {
    results_where(catalog, |definition| definition.uses_result(name))
}

/// Fails if another result depends on this one.
pub(crate) fn check_result_unused(catalog: &Catalog, name: &str) -> Result<()> {
    check_unused("result", name, &dependents(catalog, name)?)
}

/// Fails if a result was computed on this subgraph.
pub(crate) fn check_subgraph_unused(catalog: &Catalog, name: &str) -> Result<()> {
    let users = results_where(catalog, |definition| definition.subgraph.as_deref() == Some(name))?;
    check_unused("subgraph", name, &users)
}

fn check_unused(what: &str, name: &str, users: &[Arc<str>]) -> Result<()> {
    users.first().map_or(Ok(()), |user| Err(depended_on(user, &format!("the {what} `{name}`"))))
}

/// The refusal to take away something that the result `user` needs.
pub(crate) fn depended_on(user: &str, what: &str) -> Error {
    Error::new(ErrorKind::Constraint, format!("the result `{user}` depends on {what}"))
        .with_hint(format!("DROP RESULT {} first", ballroom_grammar::quote_name(user)))
}

fn results_where(catalog: &Catalog, test: impl Fn(&Definition) -> bool) -> Result<Vec<Arc<str>>> {
    let mut names = Vec::new();
    for result in catalog.results() {
        if test(&Definition::of(result)?) {
            names.push(result.name.clone());
        }
    }
    Ok(names)
}

/// The values that options take. A duration is `{"duration": [months, days, seconds, nanos]}`.
fn to_json(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => json!(number),
        Value::Float(number) => Json::Number(serde_json::Number::from_f64(*number)?),
        Value::String(text) => json!(**text),
        Value::List(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Value::Duration(d) => json!({ "duration": [d.months, d.days, d.seconds, d.nanos] }),
        _ => return None,
    })
}

fn from_json(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or(number.as_f64()?.into(), Value::Int),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(from_json).collect::<Option<Vec<_>>>()?.into(),
        Json::Object(entries) => match entries.get("duration") {
            Some(parts) => {
                let [months, days, seconds, nanos] = [0, 1, 2, 3].map(|part| parts[part].as_i64());
                let nanos = nanos?.try_into().ok()?;
                Duration { months: months?, days: days?, seconds: seconds?, nanos }.into()
            }
            None => {
                let entry =
                    |(name, json): (&String, _)| Some((name.as_str().into(), from_json(json)?));
                entries.iter().map(entry).collect::<Option<Map>>()?.into()
            }
        },
    })
}

/// The column that holds a property or a result in one table.
pub(crate) fn column<'a>(
    snapshot: &'a Snapshot,
    table: NodeTableId,
    name: &str,
) -> Option<&'a Arc<Column>> {
    let nodes = snapshot.nodes(table).ok()?;
    let id = nodes.schema().column(name).map(|column| column.id);
    nodes.column(id.or_else(|| Some(snapshot.catalog().result(name)?.column))?)
}
