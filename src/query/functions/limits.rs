//! How large a computed value may grow. A short statement can double a value forty times, so each
//! limit is checked before the memory is taken.

use ballroom_storage::Value;

use crate::error::{Error, ErrorKind, Result};

const MAX_ITEMS: usize = 50_000_000;
const MAX_STRING_BYTES: usize = 256 << 20;
/// Comparing, printing and dropping a value all recurse through it.
const MAX_DEPTH: usize = 200;

pub fn check_list_length(length: usize) -> Result<()> {
    if length <= MAX_ITEMS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Limit, format!("a list can hold at most {MAX_ITEMS} items")))
}

pub fn check_string_length(bytes: usize) -> Result<()> {
    if bytes <= MAX_STRING_BYTES {
        return Ok(());
    }
    let message = format!("a computed string can be at most {} MiB", MAX_STRING_BYTES >> 20);
    Err(Error::new(ErrorKind::Limit, message))
}

/// A list of values that may be lists or maps themselves.
pub fn list_from(items: Vec<Value>) -> Result<Value> {
    let list = Value::from(items);
    check_depth(&list).map(|()| list)
}

/// Refuses a value that nests too deeply, or that repeats its parts until no walk of it would end.
pub fn check_depth(value: &Value) -> Result<()> {
    measure(value, 0, &mut 0)
}

fn measure(value: &Value, depth: usize, seen: &mut usize) -> Result<()> {
    match value {
        Value::List(items) => measure_all(items.iter(), depth, seen),
        Value::Map(map) => measure_all(map.values(), depth, seen),
        _ => Ok(()),
    }
}

fn measure_all<'a>(
    mut items: impl ExactSizeIterator<Item = &'a Value>,
    depth: usize,
    seen: &mut usize,
) -> Result<()> {
    if depth == MAX_DEPTH {
        let message = format!("lists and maps can nest at most {MAX_DEPTH} levels deep");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    *seen += items.len();
    check_list_length(*seen)?;
    items.try_for_each(|item| measure(item, depth + 1, seen))
}
