//! `IN` with one long list for many rows, which is hashed once.

use std::sync::Arc;

use ballroom_storage::{Array, Data, Value};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::numbers::Numbers;
use super::{Batch, Column, Owner, Reader, text_kernels};
use crate::error::Result;
use crate::profile::Operator;
use crate::query::functions::{self, Key};
use crate::query::plan::{Expr, Op};

/// The list that an `IN` met last, and its set if it has one.
#[derive(Default)]
pub struct LastList(Mutex<Option<(Value, Option<Arc<Set>>)>>);

/// Items that equal a value exactly when they are equivalent to it.
pub struct Set {
    ints: Numbers,
    /// The rows of its nodes and edges.
    elements: HashMap<Owner, Numbers>,
    texts: HashSet<Arc<str>>,
    others: HashSet<Key>,
    has_null: bool,
}

/// The integer that equals a value.
fn whole(value: &Value) -> Option<i64> {
    match *value {
        Value::Int(int) => Some(int),
        Value::Float(float) => {
            functions::compare_int_float(float as i64, float)?.is_eq().then_some(float as i64)
        }
        _ => None,
    }
}

impl Set {
    /// `None` if an item is a collection, in which a null makes equality unknown.
    fn new(items: &[Value]) -> Option<Self> {
        let (ints, elements, texts, others) = Default::default();
        let mut set = Self { ints, elements, texts, others, has_null: false };
        for item in items {
            match item {
                Value::List(_) | Value::Vector(_) | Value::Map(_) => return None,
                Value::Null => set.has_null = true,
                Value::Float(float) if float.is_nan() => {}
                Value::String(text) => _ = set.texts.insert(text.clone()),
                _ if let Some(int) = whole(item) => _ = set.ints.add(int),
                _ if let Some((owner, row)) = Owner::of(item) => {
                    set.elements.entry(owner).or_default().add(row.into());
                }
                _ => _ = set.others.insert(Key(item.clone())),
            }
        }
        Some(set)
    }

    fn has(&self, value: Value) -> bool {
        match &value {
            Value::String(text) => self.texts.contains(text),
            _ if let Some(int) = whole(&value) => self.ints.get(int).is_some(),
            _ if let Some((owner, row)) = Owner::of(&value) => {
                self.elements.get(&owner).is_some_and(|rows| rows.get(row.into()).is_some())
            }
            _ => self.others.contains(&Key(value)),
        }
    }

    fn test(&self, column: &Column, len: usize) -> Column {
        let data = if let Column::Array(array) = column { Some(&array.data) } else { None };
        let found: Vec<_> = match data {
            Some(Data::Int(ints)) => ints.iter().map(|int| self.ints.get(*int).is_some()).collect(),
            Some(Data::String(strings)) => {
                text_kernels::test(strings, |text| self.texts.contains(text))
            }
            _ => (0..len).map(|row| self.has(column.get(row))).collect(),
        };
        let is_known = |row: usize| !column.is_null(row) && (found[row] || !self.has_null);
        let valid =
            (self.has_null || !column.has_no_nulls()).then(|| (0..len).map(is_known).collect());
        Array { data: Data::Bool(found), valid }.into()
    }
}

impl Reader<'_> {
    /// The value of `left IN list`, if every row has the same list and that can be hashed.
    pub(super) fn in_hashed_list(
        &self,
        left: &Column,
        list: &Expr,
        batch: &Batch,
    ) -> Result<Option<Column>> {
        if matches!(left, Column::Constant(_))
            || !list.is_deterministic()
            || !self.context.optimizes()
        {
            return Ok(None);
        }
        // What tells this list from the last, without going through its items.
        let source = if let Op::AllComparable(_) = list.op { &list.args[0] } else { list };
        let identity = match source.as_slot().map(|slot| batch.column(slot)) {
            Some(Column::Constant(value @ Value::List(_))) => value.clone(),
            None if source.inputs().is_empty() => Value::Null,
            _ => return Ok(None),
        };
        let is_same = |known: &Value| match (known, &identity) {
            (Value::List(known), Value::List(items)) => Arc::ptr_eq(known, items),
            _ => true,
        };
        let last = self.sets.get_or_default(&Operator::of(list));
        let known = last.0.lock().clone().filter(|(known, _)| is_same(known));
        let set = match known {
            Some((_, set)) => set,
            None => {
                let list = self.evaluate_rows(list, batch, &[0])?.get(0);
                let items = functions::items(&list).filter(|items| !items.is_empty());
                let set = items.and_then(|items| Set::new(&items)).map(Arc::new);
                *last.0.lock() = Some((identity, set.clone()));
                set
            }
        };
        Ok(set.map(|set| set.test(left, batch.len)))
    }
}
