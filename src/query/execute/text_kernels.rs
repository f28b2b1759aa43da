//! Typed loops over strings, which make no value for a row.

use std::borrow::Cow;
use std::sync::Arc;

use ballroom_storage::{Dictionary, Strings};

use crate::error::Result;

/// A larger result is left to the path for values, which minds the statement's limits.
const MOST_BYTES: usize = 16 << 20;

/// Tests each entry of a small dictionary once, and otherwise each row.
pub fn test(strings: &Strings, test: impl Fn(&str) -> bool) -> Vec<bool> {
    let Strings { codes, dictionary } = strings;
    if dictionary.len() >= codes.len() {
        return codes.iter().map(|&code| test(dictionary.get(code))).collect();
    }
    let answers: Vec<_> = dictionary.iter().map(test).collect();
    codes.iter().map(|&code| answers[code as usize]).collect()
}

/// Maps each entry of a small dictionary once, and otherwise each row. `None` after a failure, since
/// that may be on a string that no row has.
pub fn map(strings: &Strings, f: impl Fn(&str) -> Result<Cow<str>>) -> Option<Strings> {
    let Strings { codes, dictionary } = strings;
    if dictionary.len() >= codes.len() {
        return build(codes.len(), |row, out| Some(out.push(&f(strings.get(row)).ok()?)));
    }
    let entry = |code, out: &mut Dictionary| Some(out.push(&f(dictionary.get(code as u32)).ok()?));
    Some(Strings { codes: codes.clone(), ..build(dictionary.len(), entry)? })
}

/// `left + right` in each of `len` rows.
pub fn concatenate<'t>(
    left: impl Fn(usize) -> &'t str,
    right: impl Fn(usize) -> &'t str,
    len: usize,
) -> Option<Strings> {
    build(len, |row, out| {
        let (left, right) = (left(row), right(row));
        (left.len() + right.len() <= MOST_BYTES).then(|| out.push_parts([left, right]))
    })
}

fn build(len: usize, push: impl Fn(usize, &mut Dictionary) -> Option<u32>) -> Option<Strings> {
    let (mut codes, mut dictionary) = (Vec::with_capacity(len), Dictionary::default());
    for row in 0..len {
        codes.push(push(row, &mut dictionary).filter(|_| dictionary.bytes() <= MOST_BYTES)?);
    }
    Some(Strings { codes, dictionary: Arc::new(dictionary) })
}
