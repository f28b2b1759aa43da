//! Rows as JSON objects.
//!
//! Times are RFC 3339 strings. JSON has no NaN or infinity, so those are strings too.

use std::sync::Arc;

use ballroom_storage::{EdgeId, Map, NodeId, Value};

use super::time::scalar_text;
use crate::elements::Elements;
use crate::error::Result;

/// Appends one row to `out`, as an object keyed by column.
pub fn write_json_row(
    out: &mut Vec<u8>,
    columns: &[Arc<str>],
    values: &[Value],
    graph: &Elements,
) -> Result<()> {
    Json { out, graph }.object(columns.iter().zip(values))
}

pub(super) struct Json<'a> {
    pub out: &'a mut Vec<u8>,
    pub graph: &'a Elements,
}

impl Json<'_> {
    pub fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Null => self.raw("null"),
            Value::Bool(flag) => self.raw(if *flag { "true" } else { "false" }),
            Value::Int(number) => self.raw(itoa::Buffer::new().format(*number)),
            Value::Float(number) if number.is_finite() => self.scalar(number),
            Value::String(text) => self.scalar(&**text),
            Value::List(items) => return self.array(&**items, Self::value),
            Value::Vector(numbers) => {
                return self.array(&**numbers, |json, &number| {
                    if !number.is_finite() {
                        return json.value(&Value::Float(number.into()));
                    }
                    json.scalar(&number);
                    Ok(())
                });
            }
            Value::Map(map) => return self.object(&**map),
            Value::Node(node) => return self.node(*node),
            Value::Edge(edge) => return self.edge(*edge),
            Value::Path(path) => {
                self.raw(r#"{"nodes":"#);
                self.array(&path.nodes, |json, &node| json.node(node))?;
                self.raw(r#","edges":"#);
                self.array(&path.edges, |json, &edge| json.edge(edge))?;
                self.raw("}");
            }
            other => self.scalar(&scalar_text(other)),
        }
        Ok(())
    }

    fn node(&mut self, node: NodeId) -> Result<()> {
        let node = self.graph.node(node)?;
        let labels = Value::List(node.labels.into_iter().map(Value::String).collect());
        self.element(&[("id", node.id.number().into()), ("labels", labels)], node.properties)
    }

    fn edge(&mut self, edge: EdgeId) -> Result<()> {
        let edge = self.graph.edge(edge)?;
        let fields = [
            ("id", edge.id.number().into()),
            ("type", edge.kind.into()),
            ("source", edge.source.number().into()),
            ("target", edge.target.number().into()),
        ];
        self.element(&fields, edge.properties)
    }

    fn element(&mut self, fields: &[(&str, Value)], properties: Map) -> Result<()> {
        let properties = ("properties", properties.into());
        self.object(fields.iter().chain([&properties]).map(|(key, value)| (key, value)))
    }

    fn object<'v>(
        &mut self,
        entries: impl IntoIterator<Item = (impl AsRef<str>, &'v Value)>,
    ) -> Result<()> {
        self.sequence(["{", "}"], entries, |json, (key, value)| {
            json.scalar(key.as_ref());
            json.raw(":");
            json.value(value)
        })
    }

    fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.sequence(["[", "]"], items, write)
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.raw(open);
        for (position, item) in items.into_iter().enumerate() {
            self.raw(if position == 0 { "" } else { "," });
            write(self, item)?;
        }
        self.raw(close);
        Ok(())
    }

    fn scalar(&mut self, scalar: &(impl serde_core::Serialize + ?Sized)) {
        serde_json::to_writer(&mut *self.out, scalar).expect("a scalar can be written to memory");
    }

    fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
