//! A readable name for each node.

use std::cmp::Reverse;
use std::sync::Arc;

use ballroom_engines::features;
use ballroom_storage::{Column, ColumnInfo, ColumnType, Nodes, Value};
use foldhash::HashSet;

use crate::convert::FromValue;
use crate::error::Result;
use crate::procedures::projection::{Projection, Scope};

/// A property is judged by its values in about this many nodes.
const SAMPLE: usize = 500;
const MOST_BYTES: usize = 200;

pub(in crate::procedures) struct Captions<'a> {
    projection: &'a Projection,
    /// The values of the property that the option `caption` names.
    chosen: Vec<Value>,
    /// For each node type, the columns to try in turn.
    columns: Vec<Vec<&'a Column>>,
    keys: Vec<Option<&'a Column>>,
}

/// How well a property names nodes, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Merit {
    /// It is called `name` or `title`.
    Name,
    /// It is called something like `movie_title`, and its values mostly differ.
    NameLike,
    /// It is the key, and not just called `id`.
    NaturalKey,
    /// Its values are several words, and mostly differ.
    Text,
    Id,
    /// Its values mostly differ.
    Varied,
}

impl<'a> Captions<'a> {
    pub fn new(
        scope: &Scope<'a>,
        projection: &'a Projection,
        caption: Option<&str>,
    ) -> Result<Self> {
        let chosen = caption.map(|name| scope.values(projection, "caption", name)).transpose()?;
        let (mut columns, mut keys) = (Vec::new(), Vec::new());
        for node_type in projection.nodes.types() {
            let nodes = scope.snapshot.nodes(node_type.table)?;
            let step = node_type.rows.len().div_ceil(SAMPLE);
            let sample: Vec<u32> = node_type.rows.iter().copied().step_by(step).collect();
            let mut ranked = Vec::new();
            for info in &nodes.schema().columns {
                let Some(column) = nodes.column(info.id) else { continue };
                ranked.extend(merit(nodes, info, column, &sample)?.map(|it| (it, &**column)));
            }
            ranked.sort_by(|a, b| a.0.cmp(&b.0));
            columns.push(ranked.into_iter().map(|(_, column)| column).collect());
            keys.push(nodes.schema().key.and_then(|key| nodes.column(key)).map(|it| &**it));
        }
        Ok(Self { projection, chosen: chosen.unwrap_or_default(), columns, keys })
    }

    pub fn of(&self, node: u32) -> Result<Arc<str>> {
        if let Some(text) = self.chosen.get(node as usize).and_then(Self::text) {
            return Ok(text);
        }
        let (node_type, row) = self.place(node);
        for column in &self.columns[node_type] {
            if let Some(text) = Self::text(&column.get(row)?) {
                return Ok(text);
            }
        }
        Ok(format!("#{row}").into())
    }

    pub fn key(&self, node: u32) -> Result<Option<Arc<str>>> {
        let (node_type, row) = self.place(node);
        let key = self.keys[node_type].map(|column| column.get(row)).transpose()?;
        Ok(key.as_ref().and_then(Self::text))
    }

    /// A value as a short text, unless it is null or blank.
    pub fn text(value: &Value) -> Option<Arc<str>> {
        let text: &str = match value {
            Value::Null => return None,
            Value::String(text) => text.trim(),
            other => &other.to_string(),
        };
        match text.len() {
            0 => None,
            1..=MOST_BYTES => Some(text.into()),
            _ => Some(format!("{}…", &text[..text.floor_char_boundary(MOST_BYTES)]).into()),
        }
    }

    fn place(&self, node: u32) -> (usize, u32) {
        (self.projection.nodes.type_of(node), self.projection.nodes.id(node).row)
    }
}

/// Among properties of one merit, that with the most distinct values comes first.
fn merit(
    nodes: &Nodes,
    info: &ColumnInfo,
    column: &Column,
    sample: &[u32],
) -> Result<Option<(Merit, Reverse<usize>)>> {
    let (name, is_key) = (info.name.to_lowercase(), nodes.schema().key == Some(info.id));
    let strings: Vec<Arc<str>> = match info.column_type {
        ColumnType::String | ColumnType::Any => {
            column.gather(sample)?.iter().filter_map(|value| Arc::from_value(&value)).collect()
        }
        _ => Vec::new(),
    };
    let distinct = strings.iter().collect::<HashSet<_>>().len();
    let is_varied = 2 * distinct > sample.len();
    let merit = match &*name {
        "name" | "title" => Merit::Name,
        _ if is_varied && (name.ends_with("name") || name.ends_with("title")) => Merit::NameLike,
        "id" => Merit::Id,
        _ if is_key && is_varied => Merit::NaturalKey,
        _ if is_key => Merit::Id,
        _ if is_varied && features::is_text(strings.iter().map(|it| &**it)) => Merit::Text,
        _ if is_varied => Merit::Varied,
        _ => return Ok(None),
    };
    Ok(Some((merit, Reverse(distinct))))
}
