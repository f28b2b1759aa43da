//! Numbers distinct strings, so that they can be grouped as integers are.

use std::hash::BuildHasher;
use std::sync::Arc;

use ballroom_storage::{Array, Data, Dictionary, Strings, Value};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Column;

/// The largest dictionary for which it pays to remember each entry's word.
const MAX_REMEMBERED: usize = 1 << 16;
const NULL: i64 = 0;
const UNKNOWN: i64 = -1;

/// A string's word is one more than its entry in `distinct`.
#[derive(Default)]
pub struct Texts {
    distinct: Dictionary,
    /// Half of each entry's hash, and its code.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
    /// The last dictionary that came, and the word of each of its entries as far as it is known.
    last: Arc<Dictionary>,
    known: Vec<i64>,
}

/// The hash that a table wants, from the half that it keeps.
#[inline]
pub fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Texts {
    fn word(&mut self, text: &str) -> i64 {
        let Self { distinct, table, hasher, .. } = self;
        let hash = hasher.hash_one(text) as u32;
        let is_same = |known: &(u32, u32)| known.0 == hash && distinct.get(known.1) == text;
        let entry = table.entry(widen(hash), is_same, |known| widen(known.0));
        i64::from(entry.or_insert_with(|| (hash, distinct.push(text))).get().1) + 1
    }

    /// The word of each row, unless one is neither a string nor null.
    pub fn words(&mut self, column: &Column, len: usize) -> Option<Vec<i64>> {
        let mut of_value = |value: Value| match value {
            Value::String(text) => Some(self.word(&text)),
            other => other.is_null().then_some(NULL),
        };
        let (Strings { codes, dictionary }, valid) = match column {
            Column::Constant(value) => return Some(vec![of_value(value.clone())?; len]),
            Column::Array(array) if let Data::String(strings) = &array.data => {
                (strings, &array.valid)
            }
            _ => return (0..len).map(|row| of_value(column.get(row))).collect(),
        };
        if !Arc::ptr_eq(&self.last, dictionary) {
            let remembered = Some(dictionary.len()).filter(|len| *len <= MAX_REMEMBERED);
            (self.last, self.known) = (dictionary.clone(), vec![UNKNOWN; remembered.unwrap_or(0)]);
        }
        let word = |(row, &code): (usize, &u32)| match self.known.get(code as usize) {
            _ if valid.as_ref().is_some_and(|valid| !valid[row]) => NULL,
            Some(&UNKNOWN) => {
                let word = self.word(dictionary.get(code));
                self.known[code as usize] = word;
                word
            }
            Some(&word) => word,
            None => self.word(dictionary.get(code)),
        };
        Some(codes.iter().enumerate().map(word).collect())
    }

    /// The strings that some words stand for.
    pub fn column(&self, words: &[i64]) -> Column {
        let text = |&word: &i64| (word != NULL).then(|| self.distinct.get(word as u32 - 1));
        if let [word] = words {
            return Column::Constant(text(word).into());
        }
        let data = Data::String(words.iter().map(|word| text(word).unwrap_or("")).collect());
        let valid = words.contains(&NULL).then(|| words.iter().map(|word| *word != NULL).collect());
        Array { data, valid }.into()
    }
}
