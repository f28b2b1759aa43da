//! Procedures that a scenario defines by a signature and a table.

use ballroom::{CustomProcedure, Value};

use crate::Outcome;
use crate::cell::Cell;
use crate::gherkin::Table;

/// `signature` is like `name(in :: INTEGER?) :: (out :: STRING?)`. A call yields the outputs of the
/// rows whose inputs equal its arguments.
pub fn define(signature: &str, table: &Table) -> Outcome<CustomProcedure> {
    let parts: Vec<_> = signature.split(['(', ')']).collect();
    let (name, inputs, outputs) = match parts[..] {
        [name, inputs, _, outputs, _] => (name, fields(inputs), fields(outputs)),
        [name, inputs, void] if void.contains("VOID") => (name, fields(inputs), Vec::new()),
        _ => return Err(format!("cannot read the signature {signature}").into()),
    };
    let mut rows = Vec::new();
    for row in table.iter().skip(1) {
        let values = inputs.iter().chain(&outputs).map(|(name, _)| {
            let cell = table[0].iter().zip(row).find(|(column, _)| column == name);
            Cell::parse(cell.ok_or_else(|| format!("no column {name}"))?.1)?.to_value()
        });
        rows.push(values.collect::<Outcome<Vec<_>>>()?);
    }
    let body = move |arguments: &[Value]| {
        let matching = rows.iter().filter(|row| row.iter().zip(arguments).all(is_equal));
        Ok(matching.map(|row| row[arguments.len()..].to_vec()).collect())
    };
    let outputs: Vec<_> = outputs.iter().map(|(name, _)| *name).collect();
    let procedure = CustomProcedure::new(name.trim(), &outputs, body);
    inputs.iter().try_fold(procedure, |it, (name, kind)| Ok(it.input(name, accepts(kind)?)))
}

/// Names and types.
fn fields(list: &str) -> Vec<(&str, &str)> {
    let fields = list.split(',').filter_map(|field| field.split_once("::"));
    fields.map(|(name, kind)| (name.trim(), kind.trim())).collect()
}

fn accepts(kind: &str) -> Outcome<fn(&Value) -> bool> {
    Ok(match kind.split(['?', ' ']).next().unwrap_or_default() {
        "ANY" => |_| true,
        "BOOLEAN" => |value| matches!(value, Value::Bool(_)),
        "INTEGER" => |value| matches!(value, Value::Int(_)),
        "FLOAT" | "NUMBER" => |value| matches!(value, Value::Int(_) | Value::Float(_)),
        "STRING" => |value| matches!(value, Value::String(_)),
        "LIST" => |value| matches!(value, Value::List(_)),
        "MAP" => |value| matches!(value, Value::Map(_)),
        "NODE" => |value| matches!(value, Value::Node(_)),
        "RELATIONSHIP" => |value| matches!(value, Value::Edge(_)),
        "PATH" => |value| matches!(value, Value::Path(_)),
        _ => return Err(format!("unknown type {kind}").into()),
    })
}

fn is_equal(pair: (&Value, &Value)) -> bool {
    match pair {
        (Value::Float(float), Value::Int(int)) => *float == *int as f64,
        (listed, given) => listed == given,
    }
}
