//! The values of one slot in one batch.

use std::sync::Arc;

use ballroom_storage::{Array, Data, EdgeId, EdgeSetId, NodeId, NodeTableId, Value};

use crate::error::{Error, ErrorKind, Result};

/// Where a node or an edge is a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Table(NodeTableId),
    Set(EdgeSetId),
}

impl Owner {
    /// The owner and row of a node or an edge.
    #[inline]
    pub fn of(value: &Value) -> Option<(Self, u32)> {
        match value {
            Value::Node(node) => Some((Self::Table(node.table), node.row)),
            Value::Edge(edge) => Some((Self::Set(edge.set), edge.row)),
            _ => None,
        }
    }

    #[inline]
    pub fn value(self, row: u32) -> Value {
        match self {
            Self::Table(table) => Value::Node(NodeId { table, row }),
            Self::Set(set) => Value::Edge(EdgeId { set, row }),
        }
    }
}

/// Cheap to clone. Its batch knows its length.
#[derive(Clone)]
pub enum Column {
    /// The same value in every row. A batch of one row has only these, and so allocates little.
    Constant(Value),
    Array(Arc<Array>),
    /// Nodes of one table or edges of one set, none of them null.
    Elements(Owner, Arc<Vec<u32>>),
    /// Maps that have the same keys, as a column for each.
    Maps(Arc<Vec<(Arc<str>, Column)>>),
}

pub fn mismatch(expected: &str, found: &Value) -> Error {
    let message = format!("expected {expected}, but got a value of type {}", found.type_name());
    Error::new(ErrorKind::Type, message)
}

impl Column {
    pub const NULL: Self = Self::Constant(Value::Null);

    /// These values, in a form that the typed paths can use if they have one.
    pub fn from_values(mut values: Vec<Value>) -> Self {
        if values.len() == 1 {
            return Self::Constant(values.swap_remove(0));
        }
        let first = values.iter().find(|value| !value.is_null());
        if let Some(Value::Bool(_) | Value::Int(_) | Value::Float(_)) = first {
            return Array::from_values(values).into();
        }
        if let Some((owner, _)) = first.and_then(Owner::of) {
            let row =
                |value| Owner::of(value).filter(|found| found.0 == owner).map(|found| found.1);
            if let Some(rows) = values.iter().map(row).collect() {
                return Self::elements(owner, rows);
            }
        }
        Data::Values(values).into()
    }

    pub fn elements(owner: Owner, rows: Vec<u32>) -> Self {
        match rows[..] {
            [row] => Self::Constant(owner.value(row)),
            _ => Self::Elements(owner, Arc::new(rows)),
        }
    }

    pub fn integers(integers: Vec<i64>) -> Self {
        match integers[..] {
            [integer] => Self::Constant(integer.into()),
            _ => Data::Int(integers).into(),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Array(array) => array.get(row),
            Self::Elements(owner, rows) => owner.value(rows[row]),
            Self::Maps(entries) => Self::map_at(entries, row),
        }
    }

    fn map_at(entries: &[(Arc<str>, Self)], row: usize) -> Value {
        Value::Map(Arc::new(
            entries.iter().map(|(key, column)| (key.clone(), column.get(row))).collect(),
        ))
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Constant(value) => value.is_null(),
            Self::Array(array) => array.is_null(row),
            Self::Elements(..) | Self::Maps(_) => false,
        }
    }

    /// Whether its form alone shows that no row is null.
    pub fn has_no_nulls(&self) -> bool {
        match self {
            Self::Constant(value) => !value.is_null(),
            Self::Array(array) => array.valid.is_none() && !matches!(array.data, Data::Values(_)),
            Self::Elements(..) | Self::Maps(_) => true,
        }
    }

    /// The node in a row, unless it is null.
    #[inline(always)]
    pub fn node(&self, row: usize) -> Result<Option<NodeId>> {
        if let Self::Elements(Owner::Table(table), rows) = self {
            return Ok(Some(NodeId { table: *table, row: rows[row] }));
        }
        match self.get(row) {
            Value::Node(node) => Ok(Some(node)),
            Value::Null => Ok(None),
            other => Err(mismatch("a node", &other)),
        }
    }

    /// The values of a column that an operator filled with positions.
    pub fn positions(&self, len: usize) -> Vec<u32> {
        if let Self::Array(array) = self
            && let Some(positions) = array.as_i64()
        {
            return positions.iter().map(|position| *position as u32).collect();
        }
        let position = |row| if let Value::Int(at) = self.get(row) { at as u32 } else { 0 };
        (0..len).map(position).collect()
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        match (self, rows) {
            (Self::Constant(_), _) => self.clone(),
            (_, [row]) => Self::Constant(self.get(*row as usize)),
            (Self::Array(array), _) => array.take(rows).into(),
            (Self::Maps(entries), _) => Self::Maps(Arc::new(
                entries.iter().map(|(key, all)| (key.clone(), all.take(rows))).collect(),
            )),
            (Self::Elements(owner, all), _) => {
                Self::elements(*owner, rows.iter().map(|&row| all[row as usize]).collect())
            }
        }
    }

    /// One column after another, each with its length.
    pub fn concat(parts: &[(&Self, usize)]) -> Self {
        let rows_of = |owner: Owner| -> Option<Vec<&[u32]>> {
            let rows = parts.iter().map(|(part, _)| match part {
                Self::Elements(same, rows) if *same == owner => Some(&rows[..]),
                _ => None,
            });
            rows.collect()
        };
        if let Some((Self::Elements(owner, _), _)) = parts.first()
            && let Some(rows) = rows_of(*owner)
        {
            return Self::elements(*owner, rows.concat());
        }
        if !parts.iter().any(|(part, _)| matches!(part, Self::Array(_))) {
            let values = parts.iter().flat_map(|(part, len)| (0..*len).map(|row| part.get(row)));
            return Self::from_values(values.collect());
        }
        let mut whole = Array::default();
        for (part, len) in parts {
            match part {
                Self::Array(array) => whole.append((**array).clone()),
                other => (0..*len).for_each(|row| whole.push(other.get(row))),
            }
        }
        whole.into()
    }
}

impl From<Array> for Column {
    fn from(array: Array) -> Self {
        Self::Array(Arc::new(array))
    }
}

impl From<Data> for Column {
    fn from(data: Data) -> Self {
        Array::from(data).into()
    }
}

/// Builds a column of nodes or edges that may have several owners.
#[derive(Default)]
pub struct Elements {
    pub rows: Vec<u32>,
    /// The owner of each run of rows, and where the run ends.
    runs: smallvec::SmallVec<[(Owner, usize); 1]>,
}

impl Elements {
    /// Names the owner of the rows added since the last call.
    #[inline]
    pub fn assign(&mut self, owner: Owner) {
        let len = self.rows.len();
        match self.runs.last_mut() {
            Some((last, end)) if *last == owner => *end = len,
            last if last.as_ref().map_or(0, |run| run.1) == len => {}
            _ => self.runs.push((owner, len)),
        }
    }

    #[inline]
    pub fn push(&mut self, owner: Owner, row: u32) {
        self.rows.push(row);
        self.assign(owner);
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.runs.clear();
    }

    /// The column so far, which leaves the builder empty.
    pub fn finish(&mut self) -> Column {
        let Self { rows, runs } = std::mem::take(self);
        if rows.len() >= super::BATCH_ROWS {
            self.rows.reserve(rows.capacity().min(3 * super::BATCH_ROWS));
        }
        if let [(owner, _)] = runs[..] {
            return Column::elements(owner, rows);
        }
        let mut values = Vec::with_capacity(rows.len());
        for (owner, end) in runs {
            values.extend(rows[values.len()..end].iter().map(|&row| owner.value(row)));
        }
        Data::Values(values).into()
    }
}

/// Applies `f` to each row of some columns, or only once if all are constants.
pub fn map_rows(
    columns: &[Column],
    len: usize,
    f: impl FnMut(&[Value]) -> Result<Value>,
) -> Result<Column> {
    let is_constant = columns.iter().all(|column| matches!(column, Column::Constant(_)));
    map_each_row(columns, if is_constant { 1 } else { len }, f)
}

pub fn map_each_row(
    columns: &[Column],
    len: usize,
    mut f: impl FnMut(&[Value]) -> Result<Value>,
) -> Result<Column> {
    let mut values: smallvec::SmallVec<[Value; 4]> =
        columns.iter().map(|column| column.get(0)).collect();
    let first = f(&values)?;
    if len == 1 {
        return Ok(Column::Constant(first));
    }
    let mut results = Vec::with_capacity(len);
    results.push(first);
    for row in 1..len {
        for (value, column) in values.iter_mut().zip(columns) {
            if !matches!(column, Column::Constant(_)) {
                *value = column.get(row);
            }
        }
        results.push(f(&values)?);
    }
    Ok(Column::from_values(results))
}
