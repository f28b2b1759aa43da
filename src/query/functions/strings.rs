//! Functions on strings. Positions and lengths count Unicode characters.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use ballroom_storage::Value;
use regex::Regex;

use super::definition::{Arguments, Definition, define, int, string, textual};
use super::limits::{check_list_length, check_string_length};
use super::{Types as T, argument_error};
use crate::error::Result;

pub const FUNCTIONS: &[Definition] = &[
    textual("toLower", &[T::STRING], lower),
    textual("toUpper", &[T::STRING], upper),
    textual("lower", &[T::STRING], lower),
    textual("upper", &[T::STRING], upper),
    textual("trim", &[T::STRING], |text, _| Ok(text.trim().into())),
    textual("lTrim", &[T::STRING], |text, _| Ok(text.trim_start().into())),
    textual("rTrim", &[T::STRING], |text, _| Ok(text.trim_end().into())),
    textual("left", &[T::STRING, T::INT], |text, others| {
        Ok(split_after(text, count(&others[0], "length")?).0.into())
    }),
    textual("right", &[T::STRING, T::INT], |text, others| {
        let skipped = text.chars().count().saturating_sub(count(&others[0], "length")?);
        Ok(split_after(text, skipped).1.into())
    }),
    textual("substring", &[T::STRING, T::INT, T::INT], substring).last_optional(),
    textual("replace", &[T::STRING; 3], replace),
    define("split", &[T::STRING; 2], T::LIST, split),
    define("randomUUID", &[], T::STRING, |_| Ok(random_uuid().into())).volatile(),
];

fn lower<'t>(text: &'t str, _: &[Value]) -> Result<Cow<'t, str>> {
    Ok(text.to_lowercase().into())
}

fn upper<'t>(text: &'t str, _: &[Value]) -> Result<Cow<'t, str>> {
    Ok(text.to_uppercase().into())
}

/// Version 4: random but for six bits.
fn random_uuid() -> String {
    let bits = rand::random::<u128>() & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62;
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn count(value: &Value, what: &str) -> Result<usize> {
    let count = int(value);
    count.try_into().map_err(|_| argument_error(format!("the {what} cannot be negative: {count}")))
}

fn split_after(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(byte, _)| byte))
}

fn substring<'t>(text: &'t str, others: &[Value]) -> Result<Cow<'t, str>> {
    let (_, rest) = split_after(text, count(&others[0], "start")?);
    Ok(match others.get(1) {
        Some(length) => split_after(rest, count(length, "length")?).0.into(),
        None => rest.into(),
    })
}

fn replace<'t>(text: &'t str, others: &[Value]) -> Result<Cow<'t, str>> {
    let [old, new] = [&others[0], &others[1]].map(string);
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
