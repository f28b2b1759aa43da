//! A value as it would be written in a statement.

use std::sync::Arc;

use ballroom_grammar::quote_name;
use ballroom_storage::{EdgeId, Map, NodeId, Path, Value};

use crate::elements::Elements;
use crate::error::Result;

/// How much of a value to show. The default shows all of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Lists and vectors are cut off after this many items.
    pub most_items: Option<usize>,
    /// Floats are rounded to this many decimal places, or for small ones significant digits.
    pub digits: Option<usize>,
}

/// A value as a literal, with nodes, edges and paths drawn as patterns.
pub fn literal(value: &Value, graph: &Elements, style: Style) -> Result<String> {
    Literals { graph, style }.value(value)
}

struct Literals<'a> {
    graph: &'a Elements,
    style: Style,
}

impl Literals<'_> {
    fn value(&self, value: &Value) -> Result<String> {
        match value {
            Value::Float(number) => Ok(self.float(*number)),
            Value::List(items) => self.list(items.iter().map(|item| self.value(item))),
            Value::Vector(numbers) => self.list(numbers.iter().map(|&n| Ok(self.float(widen(n))))),
            Value::Map(map) => self.map(map),
            Value::Node(node) => self.node(*node),
            Value::Edge(edge) => self.edge(*edge),
            Value::Path(path) => self.path(path),
            scalar => Ok(scalar.to_string()),
        }
    }

    fn float(&self, number: f64) -> String {
        let rounded = match self.style.digits {
            Some(digits) if number.abs() >= 0.1 => format!("{number:.digits$}"),
            Some(digits) => format!("{number:.*e}", digits.saturating_sub(1)),
            None => return Value::Float(number).to_string(),
        };
        Value::Float(rounded.parse().unwrap_or(number)).to_string()
    }

    fn list(&self, items: impl ExactSizeIterator<Item = Result<String>>) -> Result<String> {
        let count = items.len();
        let mut shown =
            items.take(self.style.most_items.unwrap_or(count)).collect::<Result<Vec<_>>>()?;
        if shown.len() < count {
            shown.push(format!("… {} more", count - shown.len()));
        }
        Ok(format!("[{}]", shown.join(", ")))
    }

    fn map(&self, map: &Map) -> Result<String> {
        let entry = |(key, value): (&Arc<str>, _)| {
            Ok(format!("{}: {}", quote_name(key), self.value(value)?))
        };
        Ok(format!("{{{}}}", map.iter().map(entry).collect::<Result<Vec<_>>>()?.join(", ")))
    }

    fn element(&self, labels: &[Arc<str>], properties: &Map) -> Result<String> {
        let mut text: String =
            labels.iter().map(|label| format!(":{}", quote_name(label))).collect();
        if !properties.is_empty() {
            text += if labels.is_empty() { "" } else { " " };
            text += &self.map(properties)?;
        }
        Ok(text)
    }

    fn node(&self, node: NodeId) -> Result<String> {
        let node = self.graph.node(node)?;
        Ok(format!("({})", self.element(&node.labels, &node.properties)?))
    }

    fn edge(&self, edge: EdgeId) -> Result<String> {
        let edge = self.graph.edge(edge)?;
        Ok(format!("[{}]", self.element(&[edge.kind], &edge.properties)?))
    }

    fn path(&self, path: &Path) -> Result<String> {
        let mut text = String::new();
        for (step, &node) in path.nodes.iter().enumerate() {
            text += &self.node(node)?;
            if let Some(&edge) = path.edges.get(step) {
                let is_forward = self.graph.edge(edge)?.source == node;
                let (tail, head) = if is_forward { ("-", "->") } else { ("<-", "-") };
                text += &format!("{tail}{}{head}", self.edge(edge)?);
            }
        }
        Ok(text)
    }
}

/// The double that prints as this float does: 0.1, not 0.10000000149.
fn widen(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(number.into())
}
