//! From node properties to one sparse matrix.
//!
//! Each property takes a block of columns, which all node types share where it has the same name
//! and kind. A block's rows have a length of about 1, so that no property outweighs another.
//!
//! | Values | Columns |
//! |---|---|
//! | numbers and dense vectors | centred, then scaled by one factor |
//! | vectors that are mostly zero | TF-IDF if none is negative, else scaled by one factor |
//! | strings that are short and repeat, or are single words | one per category |
//! | other strings | TF-IDF over their words |
//! | lists of strings | TF-IDF over their items |

mod encoder;
mod numeric;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use encoder::Encoder;
pub use terms::words;

use crate::SparseMatrix;

/// One property of the nodes of one type. A property of mixed kinds is one column per kind.
#[derive(Clone, Debug)]
pub struct Column {
    /// The property's name.
    pub name: String,
    /// The index of the node type.
    pub node_type: usize,
    /// One entry for each node of that type, in order.
    pub values: Values,
}

/// The values of a [`Column`].
#[derive(Clone, Debug)]
pub enum Values {
    /// Vectors, which must be finite and of one length.
    Vectors(Vec<Option<Vec<f32>>>),
    /// The same without the zeros. Both forms give the same features.
    SparseVectors {
        /// A row for every node.
        rows: SparseMatrix,
        /// Whether each node has a vector.
        present: Vec<bool>,
    },
    /// Finite numbers.
    Numbers(Vec<Option<f64>>),
    /// Text or categories.
    Strings(Vec<Option<Arc<str>>>),
    /// Tags, keywords and the like.
    StringLists(Vec<Option<Vec<Arc<str>>>>),
}

/// The features of all nodes of a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// A row per node, empty for a node without features.
    pub values: SparseMatrix,
    /// Whether each node has features. Strings count only if they hold a known term.
    pub present: Vec<bool>,
}

/// The properties whose strings are text and not categories or, failing any, all that hold strings.
pub fn text_properties(columns: &[Column]) -> Vec<String> {
    let mut strings: BTreeMap<&str, Vec<Cell>> = BTreeMap::new();
    for Column { name, values, .. } in columns {
        if let Values::Strings(texts) = values {
            strings
                .entry(name)
                .or_default()
                .extend(texts.iter().flatten().map(|text| Cell::String(text)));
        }
    }
    if strings.values().any(|cells| terms::is_text(cells)) {
        strings.retain(|_, cells| terms::is_text(cells));
    }
    strings.into_keys().map(String::from).collect()
}

/// Whether one property's strings are text, whose terms are its [`words`], and not categories.
pub fn is_text<'a>(strings: impl IntoIterator<Item = &'a str>) -> bool {
    terms::is_text(&strings.into_iter().map(Cell::String).collect::<Vec<_>>())
}

/// One node's value in a column.
#[derive(Clone, Copy)]
enum Cell<'a> {
    Dense(&'a [f32]),
    Sparse { width: usize, indices: &'a [u32], values: &'a [f32] },
    Number(f64),
    String(&'a str),
    List(&'a [Arc<str>]),
}

/// What values must have in common, besides their name, to share columns.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
enum Kind {
    Vector(usize),
    Number,
    String,
    List,
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Vectors(values) => values.len(),
            Self::SparseVectors { rows, present } => rows.rows().min(present.len()),
            Self::Numbers(values) => values.len(),
            Self::Strings(values) => values.len(),
            Self::StringLists(values) => values.len(),
        }
    }

    fn cell(&self, row: usize) -> Option<Cell<'_>> {
        match self {
            Self::Vectors(values) => values[row].as_deref().map(Cell::Dense),
            Self::SparseVectors { rows, present } => {
                let (indices, values) = rows.row(row);
                present[row].then_some(Cell::Sparse { width: rows.columns, indices, values })
            }
            Self::Numbers(values) => values[row].map(Cell::Number),
            Self::Strings(values) => values[row].as_deref().map(Cell::String),
            Self::StringLists(values) => values[row].as_deref().map(Cell::List),
        }
    }
}

impl Cell<'_> {
    fn kind(self) -> Kind {
        match self {
            Self::Dense(values) => Kind::Vector(values.len()),
            Self::Sparse { width, .. } => Kind::Vector(width),
            Self::Number(_) => Kind::Number,
            Self::String(_) => Kind::String,
            Self::List(_) => Kind::List,
        }
    }

    /// Visits the numbers that are not zero, with their positions.
    fn for_each_number(self, mut visit: impl FnMut(usize, f64)) {
        let mut visit = |at, value| {
            if value != 0.0 {
                visit(at, value);
            }
        };
        match self {
            Self::Dense(values) => {
                values.iter().enumerate().for_each(|(at, &x)| visit(at, x.into()))
            }
            Self::Sparse { indices, values, .. } => {
                indices.iter().zip(values).for_each(|(&at, &x)| visit(at as usize, x.into()));
            }
            Self::Number(value) => visit(0, value),
            Self::String(_) | Self::List(_) => {}
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Vector(width) => write!(formatter, "a vector of length {width}"),
            Self::Number => formatter.write_str("a number"),
            Self::String => formatter.write_str("a string"),
            Self::List => formatter.write_str("a list of strings"),
        }
    }
}

/// The smoothed inverse document frequency of a term that `count` of the `documents` hold.
fn rarity(count: usize, documents: usize) -> f32 {
    1.0 + ((1 + documents) as f32 / (1 + count) as f32).ln()
}

/// Scales entries to a length of 1.
fn normalise(entries: &mut [(u32, f32)]) {
    let length = entries.iter().map(|entry| f64::from(entry.1).powi(2)).sum::<f64>().sqrt();
    entries.iter_mut().for_each(|entry| entry.1 = (f64::from(entry.1) / length) as f32);
}
