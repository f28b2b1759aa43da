//! Functions on strings. Positions and lengths count Unicode characters.

use std::cell::RefCell;
use std::collections::HashMap;

use ballroom_storage::Value;
use regex::Regex;

use super::definition::{Arguments, Definition, define};
use super::limits::{check_list_length, check_string_length};
use super::{Types as T, argument_error};
use crate::error::Result;

/// A function from one string to another.
macro_rules! textual {
    ($name:literal, $function:expr) => {
        define($name, &[T::STRING], T::STRING, |a| Ok($function(a.text(0)).into()))
    };
}

pub const FUNCTIONS: &[Definition] = &[
    textual!("toLower", str::to_lowercase),
    textual!("toUpper", str::to_uppercase),
    textual!("lower", str::to_lowercase),
    textual!("upper", str::to_uppercase),
    textual!("trim", str::trim),
    textual!("lTrim", str::trim_start),
    textual!("rTrim", str::trim_end),
    define("left", &[T::STRING, T::INT], T::STRING, |a| {
        Ok(split_after(a.text(0), count(a, 1, "length")?).0.into())
    }),
    define("right", &[T::STRING, T::INT], T::STRING, |a| {
        let skipped = a.text(0).chars().count().saturating_sub(count(a, 1, "length")?);
        Ok(split_after(a.text(0), skipped).1.into())
    }),
    define("substring", &[T::STRING, T::INT, T::INT], T::STRING, substring).last_optional(),
    define("replace", &[T::STRING; 3], T::STRING, replace),
    define("split", &[T::STRING; 2], T::LIST, split),
    define("randomUUID", &[], T::STRING, |_| Ok(random_uuid().into())).volatile(),
];

/// Version 4: random but for six bits.
fn random_uuid() -> String {
    let bits = rand::random::<u128>() & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn count(arguments: &Arguments, position: usize, what: &str) -> Result<usize> {
    let count = arguments.int(position);
    count.try_into().map_err(|_| argument_error(format!("the {what} cannot be negative: {count}")))
}

fn split_after(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(byte, _)| byte))
}

fn substring(arguments: &Arguments) -> Result<Value> {
    let (_, rest) = split_after(arguments.text(0), count(arguments, 1, "start")?);
    Ok(match arguments.get(2) {
        Some(_) => split_after(rest, count(arguments, 2, "length")?).0.into(),
        None => rest.into(),
    })
}

fn replace(arguments: &Arguments) -> Result<Value> {
    let [text, old, new] = [0, 1, 2].map(|position| arguments.text(position));
    if new.len() > old.len() {
        let growth = text.matches(old).count().saturating_mul(new.len() - old.len());
        check_string_length(growth.saturating_add(text.len()))?;
    }
    Ok(text.replace(old, new).into())
}

/// An empty separator splits between characters.
fn split(arguments: &Arguments) -> Result<Value> {
    let (text, separator) = (arguments.text(0), arguments.text(1));
    let parts = text.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    check_list_length(parts.clone().count())?;
    Ok(Value::List(parts.map(Value::from).collect()))
}

/// Lends the right side of `=~`, which matches only a whole text.
pub fn with_regex<T>(pattern: &str, work: impl FnOnce(&Regex) -> T) -> Result<T> {
    const PATTERNS_KEPT: usize = 32;
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Regex, foldhash::fast::RandomState>> =
            RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(work(regex));
        }
        if compiled.len() == PATTERNS_KEPT {
            compiled.clear();
        }
        Ok(work(compiled.entry(pattern.to_owned()).or_insert(compile(pattern)?)))
    })
}

fn compile(pattern: &str) -> Result<Regex> {
    // Alone first, since `a)|(b` is sound only inside the anchors.
    let anchored = |end: &str| Regex::new(&format!(r"\A(?:{pattern}{end})\z"));
    // Under `(?x)` it may end in a comment, which would swallow the anchor.
    Regex::new(pattern).and_then(|_| anchored("").or_else(|_| anchored("\n"))).map_err(|error| {
        let report = error.to_string();
        let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        argument_error(format!("{} is not a regular expression: {cause}", Value::from(pattern)))
    })
}
