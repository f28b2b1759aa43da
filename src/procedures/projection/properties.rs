//! Node properties and stored results as the engines' features and matrices.

use std::sync::Arc;

use ballroom_engines::features::{self, Encoder, Features, Values};
use ballroom_engines::{Matrix, SparseMatrix};
use ballroom_storage::{Column, ColumnType, Data, NodeId, Value};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Projection, Scope};
use crate::convert::FromValue;
use crate::error::{Error, Result};
use crate::results;

/// Wide vectors are read about this many numbers at a time, so that sparse ones never unfold whole.
const NUMBERS_AT_ONCE: usize = 1 << 18;

/// One property in one node type.
struct Source<'a> {
    node_type: usize,
    /// The index of the type's first node.
    offset: u32,
    rows: &'a [u32],
    column: &'a Column,
}

impl Scope<'_> {
    /// The properties that the option `features` names, encoded, unless it names none.
    pub fn features(
        &self,
        projection: &Projection,
        names: &[Arc<str>],
    ) -> Result<Option<(Encoder, Features)>> {
        if names.is_empty() {
            return Ok(None);
        }
        let columns = self.feature_columns(projection, names)?;
        let explain = |error| self.explain(projection, "features", error);
        let encoder = Encoder::fit(&projection.graph, &columns).map_err(explain)?;
        let features = encoder.encode(&projection.graph, &columns).map_err(explain)?;
        Ok(Some((encoder, features)))
    }

    /// The features of some nodes, in their order, at a cost that depends on their number alone.
    pub fn encode_nodes(
        &self,
        encoder: &Encoder,
        names: &[Arc<str>],
        nodes: &[NodeId],
    ) -> Result<Features> {
        let projection = self.project_nodes(nodes.iter().copied())?;
        let columns = self.feature_columns_if_any(&projection, names)?;
        let encoded = encoder.encode(&projection.graph, &columns);
        let encoded = encoded.map_err(|error| self.explain(&projection, "features", error))?;
        let mut features =
            Features { values: SparseMatrix::new(encoder.width()), present: Vec::new() };
        for index in nodes.iter().filter_map(|&node| projection.nodes.index(node)) {
            let (columns, values) = encoded.values.row(index as usize);
            features.values.push_row(columns.iter().copied().zip(values.iter().copied()));
            features.present.push(encoded.present[index as usize]);
        }
        Ok(features)
    }

    /// The properties that the option `features` names, each of which some node type must have.
    pub fn feature_columns(
        &self,
        projection: &Projection,
        names: &[Arc<str>],
    ) -> Result<Vec<features::Column>> {
        names.iter().try_for_each(|name| self.check_property(projection, "features", name))?;
        self.feature_columns_if_any(projection, names)
    }

    /// [`Scope::feature_columns`] for nodes that may lack some of them.
    pub fn feature_columns_if_any(
        &self,
        projection: &Projection,
        names: &[Arc<str>],
    ) -> Result<Vec<features::Column>> {
        let mut columns = Vec::new();
        for name in names {
            for source in self.sources(projection, name) {
                self.context.check_cancelled()?;
                let (name, node_type) = (name.to_string(), source.node_type);
                for values in self.feature_values(projection, &name, &source)? {
                    columns.push(features::Column { name: name.clone(), node_type, values });
                }
            }
        }
        Ok(columns)
    }

    /// Each node's value of the property or result that `option` names.
    pub fn values(&self, projection: &Projection, option: &str, name: &str) -> Result<Vec<Value>> {
        self.check_property(projection, option, name)?;
        self.values_if_any(projection, name)
    }

    fn values_if_any(&self, projection: &Projection, name: &str) -> Result<Vec<Value>> {
        let mut values = vec![Value::Null; projection.nodes.len()];
        for Source { offset, rows, column, .. } in self.sources(projection, name) {
            let slots = values[offset as usize..].iter_mut();
            slots.zip(column.gather(rows)?.iter()).for_each(|(slot, value)| *slot = value);
        }
        Ok(values)
    }

    /// Each node's value of a property as a number from 0, and how many values there are.
    pub fn classes(
        &self,
        projection: &Projection,
        option: &str,
        name: &str,
    ) -> Result<(Vec<Option<u32>>, u32)> {
        let mut numbers: HashMap<String, u32> = HashMap::default();
        let mut number = |value: Value| match value {
            Value::Null => Ok(None),
            Value::List(_) | Value::Vector(_) => {
                let message = format!("`{name}` holds lists, not one class for each node");
                Err(self.options.refuse(option, message))
            }
            class => {
                let next = numbers.len() as u32;
                Ok(Some(*numbers.entry(class.to_string()).or_insert(next)))
            }
        };
        let values = self.values(projection, option, name)?;
        let classes = values.into_iter().map(&mut number).collect::<Result<_>>()?;
        Ok((classes, numbers.len() as u32))
    }

    /// The nodes that have a vector in the property or result that `option` names, and those vectors.
    pub fn vectors(
        &self,
        projection: &Projection,
        option: &str,
        name: &str,
    ) -> Result<(Vec<u32>, Matrix)> {
        self.check_property(projection, option, name)?;
        let (nodes, matrix) = self.vectors_if_any(projection, option, name)?;
        if nodes.is_empty() && projection.nodes.len() > 0 {
            let message = format!("no node of this graph has a value for `{name}`");
            return Err(self.options.refuse(option, message));
        }
        Ok((nodes, matrix))
    }

    /// [`Scope::vectors`] for nodes of which none may have one.
    pub fn vectors_if_any(
        &self,
        projection: &Projection,
        option: &str,
        name: &str,
    ) -> Result<(Vec<u32>, Matrix)> {
        let (mut nodes, mut matrix) = (Vec::new(), Matrix::default());
        let values = (0..).zip(self.values_if_any(projection, name)?);
        for (node, value) in values.filter(|(_, value)| !value.is_null()) {
            let refuse = |problem: String| {
                let node = self.describe(projection.nodes.id(node));
                self.options.refuse(option, format!("`{name}` of {node} {problem}"))
            };
            let Some(vector) = as_vector(&value) else {
                return Err(refuse(format!("is {}, not a vector", value.type_name())));
            };
            if nodes.is_empty() {
                matrix.columns = vector.len();
            } else if vector.len() != matrix.columns {
                let (length, usual) = (vector.len(), matrix.columns);
                return Err(refuse(format!("has {length} numbers, where others have {usual}")));
            }
            if !vector.iter().all(|number| number.is_finite()) {
                return Err(refuse("has a number that is not finite".into()));
            }
            matrix.values.extend(vector);
            matrix.rows += 1;
            nodes.push(node);
        }
        Ok((nodes, matrix))
    }

    /// The node types that have a property or result.
    fn sources<'a>(&'a self, projection: &'a Projection, name: &str) -> Vec<Source<'a>> {
        let mut sources = Vec::new();
        for (node_type, it) in projection.nodes.types().iter().enumerate() {
            if let Some(column) = results::column(self.snapshot, it.table, name) {
                let offset = projection.nodes.offsets()[node_type];
                sources.push(Source { node_type, offset, rows: &it.rows, column });
            }
        }
        sources
    }

    /// Fails if no node type has the property or result that `option` names, unless there is none.
    fn check_property(&self, projection: &Projection, option: &str, name: &str) -> Result<()> {
        if projection.nodes.len() == 0 || !self.sources(projection, name).is_empty() {
            return Ok(());
        }
        let results = self.snapshot.catalog().results();
        let mut known: Vec<_> = results.iter().map(|result| &result.name).collect();
        for it in projection.nodes.types() {
            known.extend(self.snapshot.nodes(it.table)?.schema().columns.iter().map(|it| &it.name));
        }
        let graph = self.subgraph.as_ref().map_or(String::new(), |(it, _)| format!(" of `{it}`"));
        let message = format!("no node{graph} has a property or result `{name}`");
        Err(self.options.refuse(option, message).suggesting(name, known))
    }

    /// One column's values, apart by kind: a property of the open table may mix them.
    fn feature_values(
        &self,
        projection: &Projection,
        name: &str,
        source: &Source,
    ) -> Result<Vec<Values>> {
        if let ColumnType::Vector(length) = source.column.column_type() {
            return Ok(vec![sparse_vectors(source, *length as usize)?]);
        }
        let values: Vec<Value> = source.column.gather(source.rows)?.iter().collect();
        let numbers: Vec<_> = values.iter().map(as_number).collect();
        let strings: Vec<_> = values.iter().map(Arc::<str>::from_value).collect();
        let lists: Vec<_> = values.iter().map(Vec::<Arc<str>>::from_value).collect();
        let vectors: Vec<_> = values.iter().map(as_vector).collect();
        for (row, value) in values.iter().enumerate() {
            let is_scalar = numbers[row].is_some() || strings[row].is_some();
            if !(value.is_null() || is_scalar || lists[row].is_some() || vectors[row].is_some()) {
                let node = self.describe(projection.nodes.id(source.offset + row as u32));
                let message = format!("`{name}` of {node} is {value}, which cannot be a feature");
                let hint = "features are numbers, dates, strings, vectors and lists of strings";
                return Err(self.options.refuse("features", message).with_hint(hint));
            }
        }
        let kinds = [
            unless_all_missing(numbers).map(Values::Numbers),
            unless_all_missing(strings).map(Values::Strings),
            unless_all_missing(lists).map(Values::StringLists),
            unless_all_missing(vectors).map(Values::Vectors),
        ];
        Ok(kinds.into_iter().flatten().collect())
    }
}

fn unless_all_missing<T>(values: Vec<Option<T>>) -> Option<Vec<Option<T>>> {
    values.iter().any(Option::is_some).then_some(values)
}

fn sparse_vectors(source: &Source, length: usize) -> Result<Values> {
    let chunks = source.rows.par_chunks(NUMBERS_AT_ONCE.div_ceil(length)).map(|rows| {
        let (array, mut chunk) = (source.column.gather(rows)?, SparseMatrix::new(length));
        let mut present = Vec::with_capacity(rows.len());
        for row in 0..rows.len() {
            let numbers = match &array.data {
                Data::Vector { values, .. } if !array.is_null(row) => {
                    &values[row * length..][..length]
                }
                _ => &[],
            };
            chunk.push_row((0..).zip(numbers.iter().copied()).filter(|&(_, number)| number != 0.0));
            present.push(!numbers.is_empty());
        }
        Ok::<_, Error>((chunk, present))
    });
    let (mut rows, mut present) = (SparseMatrix::new(length), Vec::new());
    for (chunk, its_present) in chunks.collect::<Result<Vec<_>>>()? {
        rows.append(chunk);
        present.extend(its_present);
    }
    Ok(Values::SparseVectors { rows, present })
}

fn as_number(value: &Value) -> Option<f64> {
    match *value {
        Value::Bool(flag) => Some(u8::from(flag).into()),
        Value::Float(number) => Some(number),
        _ => value.as_time().map(|number| number as f64),
    }
}

fn as_vector(value: &Value) -> Option<Vec<f32>> {
    Vec::from_value(value).filter(|vector| !vector.is_empty())
}
