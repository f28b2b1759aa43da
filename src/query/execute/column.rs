//! The values of one slot in one batch.

use std::collections::BTreeMap;
use std::sync::Arc;

use ballroom_storage::{Array, Data, EdgeId, EdgeSetId, NO_ROW, NodeId, NodeTableId, Value};

use crate::error::{Error, ErrorKind, Result};

/// Stands for null among nodes. It has no edges.
pub const NO_NODE: NodeId = NodeId { table: NodeTableId::OPEN, row: NO_ROW };

/// Where a node or an edge is a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    pub fn node(&self, row: usize) -> Result<Option<NodeId>> {
        match self.get(row) {
            Value::Node(node) => Ok(Some(node)),
            Value::Null => Ok(None),
            other => Err(mismatch("a node", &other)),
        }
    }

    /// The node in each row, with [`NO_NODE`] for null.
    pub fn nodes(&self, len: usize) -> Result<Vec<NodeId>> {
        let node = |row| Ok(self.node(row)?.unwrap_or(NO_NODE));
        match self {
            &Self::Elements(Owner::Table(table), ref rows) => {
                Ok(rows.iter().map(|&row| NodeId { table, row }).collect())
            }
            Self::Constant(_) => node(0).map(|node| vec![node; len]),
            _ => (0..len).map(node).collect(),
        }
    }

    /// For each owner of its nodes and edges, their positions and their rows.
    pub fn owners(&self, len: usize) -> BTreeMap<Owner, (Vec<u32>, Vec<u32>)> {
        if let Self::Elements(owner, rows) = self {
            return [(*owner, ((0..len as u32).collect(), rows.to_vec()))].into();
        }
        let mut owners = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for position in 0..len {
            if let Some((owner, row)) = Owner::of(&self.get(position)) {
                owners.entry(owner).or_default().extend([(position as u32, row)]);
            }
        }
        owners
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

    /// Puts the rows of each part at its positions, which ascend, and null at the others. No two
    /// parts share a position.
    pub fn scatter(mut parts: Vec<(Vec<u32>, Self)>, len: usize) -> Self {
        if let Some((_, whole)) = parts.pop_if(|(positions, _)| positions.len() == len) {
            return whole;
        }
        let (mut all, mut places) = (Array::default(), vec![u32::MAX; len]);
        for (positions, part) in parts {
            let (first, mut step) = (all.len() as u32, 1);
            all.append(match part {
                Self::Constant(Value::Null) => continue,
                Self::Constant(value) => {
                    step = 0;
                    Array::from_values(vec![value])
                }
                Self::Array(array) => Arc::unwrap_or_clone(array),
                other => {
                    Data::Values((0..positions.len()).map(|row| other.get(row)).collect()).into()
                }
            });
            for (row, position) in (0..).zip(positions) {
                places[position as usize] = first + row * step;
            }
        }
        if places.contains(&u32::MAX) {
            let null = all.len() as u32;
            all.push_nulls(1);
            places.iter_mut().for_each(|place| *place = null.min(*place));
        }
        match all.data {
            Data::Values(_) => {
                Self::from_values(places.iter().map(|at| all.get(*at as usize)).collect())
            }
            _ => Self::from(all).take(&places),
        }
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

    #[inline]
    pub fn push_node(&mut self, node: NodeId) {
        self.push(Owner::Table(node.table), node.row);
    }

    #[inline]
    pub fn push_edge(&mut self, edge: EdgeId) {
        self.push(Owner::Set(edge.set), edge.row);
    }

    pub fn extend(&mut self, owner: Owner, rows: &[u32]) {
        self.rows.extend_from_slice(rows);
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
