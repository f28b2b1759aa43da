//! Puts rows in the order of some keys.
//!
//! Comparing two rows reads their keys from all over memory. So each row is paired with a word that
//! orders as its first key does, the pairs are sorted as integers, and only a run of equal words goes
//! on to the next word: seven more bytes of a string, or the next key.

use std::borrow::Cow;
use std::cmp::Ordering;

use ballroom_storage::{Array, Data, Strings, Value};
use rayon::prelude::*;

use super::Column;
use crate::query::functions;

pub const ROWS_WORTH_THREADS: usize = 1 << 15;
const ROWS_WORTH_WORDS: usize = 4;
/// Rows that agree in so many words are compared, which also bounds the recursion.
const MOST_WORDS: usize = 24;
/// The last byte of a string's word says how many of the others it fills, or one more if it goes on.
const TEXT_BYTES: usize = 7;

/// A word above a row, so that equal words leave rows in their order.
type Entry = u128;

fn row(entry: &Entry) -> usize {
    *entry as u32 as usize
}

fn word(entry: &Entry) -> u64 {
    (entry >> 64) as u64
}

enum Form {
    Words(Vec<u64>),
    /// With which rows are not null.
    Texts(Strings, Option<Vec<bool>>),
    Values(Vec<Value>),
}

pub struct Key {
    form: Form,
    descending: bool,
}

fn float_word(float: f64) -> u64 {
    match (float + 0.0).to_bits() {
        _ if float.is_nan() => u64::MAX,
        bits if float < 0.0 => !bits,
        bits => bits | 1 << 63,
    }
}

impl Key {
    /// Appends the keys that order as a column does: none for a constant, and two if it has nulls.
    pub fn extend(keys: &mut Vec<Self>, column: &Column, len: usize, descending: bool) {
        let mut add = |form| keys.push(Self { form, descending });
        let array = match column {
            Column::Constant(_) => return,
            Column::Elements(_, rows) => {
                return add(Form::Words(rows.iter().map(|row| u64::from(*row)).collect()));
            }
            Column::Array(array) if !matches!(array.data, Data::Values(_)) => {
                Cow::Borrowed(&**array)
            }
            _ => Cow::Owned(Array::from_values((0..len).map(|row| column.get(row)).collect())),
        };
        let valid = array.valid.clone();
        if let Some(valid) = &valid {
            add(Form::Words(valid.iter().map(|is_valid| u64::from(!is_valid)).collect()));
        }
        let mut words: Vec<_> = match (array.as_i64(), &array.data) {
            (Some(ints), _) => ints.iter().map(|int| *int as u64 ^ 1 << 63).collect(),
            (_, Data::Float(floats)) => floats.iter().copied().map(float_word).collect(),
            (_, Data::Bool(flags)) => flags.iter().copied().map(u64::from).collect(),
            (_, Data::String(strings)) => return add(Form::Texts(strings.clone(), valid)),
            _ => return add(Form::Values(array.iter().collect())),
        };
        for (word, is_valid) in words.iter_mut().zip(valid.unwrap_or_default()) {
            *word *= u64::from(is_valid);
        }
        add(Form::Words(words));
    }

    #[inline]
    fn compare(&self, a: usize, b: usize) -> Ordering {
        let ordering = match &self.form {
            Form::Words(words) => words[a].cmp(&words[b]),
            Form::Texts(strings, valid) => text(strings, valid, a).cmp(text(strings, valid, b)),
            Form::Values(values) => functions::order(&values[a], &values[b]),
        };
        if self.descending { ordering.reverse() } else { ordering }
    }
}

#[inline]
fn text<'s>(strings: &'s Strings, valid: &Option<Vec<bool>>, row: usize) -> &'s [u8] {
    if valid.as_ref().is_none_or(|valid| valid[row]) { strings.get(row).as_bytes() } else { &[] }
}

#[inline]
fn text_word(text: &[u8]) -> u64 {
    if let Some(bytes) = text.first_chunk() {
        return u64::from_be_bytes(*bytes) & !0xff | (TEXT_BYTES as u64 + 1);
    }
    let placed = text.iter().enumerate().map(|(at, byte)| u64::from(*byte) << (56 - 8 * at));
    placed.fold(text.len() as u64, |word, byte| word | byte)
}

fn compare(keys: &[Key], a: &Entry, b: &Entry) -> Ordering {
    let mut orderings = keys.iter().map(|key| key.compare(row(a), row(b)));
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(row(a).cmp(&row(b)))
}

/// The first `wanted` of `len` rows. Of two with equal keys, the earlier comes first.
pub fn first_rows(keys: &[Key], len: usize, wanted: usize) -> Vec<u32> {
    let mut entries: Vec<Entry> = (0..len as u32).map(Entry::from).collect();
    if wanted < len / 4 {
        entries.select_nth_unstable_by(wanted, |a, b| compare(keys, a, b));
        entries.truncate(wanted);
    }
    sort(&mut entries, keys, 0, MOST_WORDS);
    entries.iter().take(wanted).map(|entry| row(entry) as u32).collect()
}

/// If the first key is a string, the rows agree in the `skipped` bytes at its start.
fn sort(entries: &mut [Entry], keys: &[Key], skipped: usize, words_left: usize) {
    let is_large = entries.len() >= ROWS_WORTH_THREADS;
    let key = keys.first().filter(|_| entries.len() >= ROWS_WORTH_WORDS && words_left > 0);
    let flip = if key.is_some_and(|key| key.descending) { u64::MAX } else { 0 };
    let pair = |entry: &mut Entry, word: u64| {
        *entry = Entry::from(word ^ flip) << 64 | row(entry) as Entry
    };
    let is_text = match key.map(|key| &key.form) {
        Some(Form::Words(words)) => {
            entries.iter_mut().for_each(|entry| pair(entry, words[row(entry)]));
            false
        }
        Some(Form::Texts(strings, valid)) => {
            let word = |entry: &Entry| text_word(&text(strings, valid, row(entry))[skipped..]);
            entries.iter_mut().for_each(|entry| pair(entry, word(entry)));
            true
        }
        _ if is_large => return entries.par_sort_unstable_by(|a, b| compare(keys, a, b)),
        _ => return entries.sort_unstable_by(|a, b| compare(keys, a, b)),
    };
    if !is_large {
        entries.sort_unstable();
    } else if !entries.is_sorted() {
        let rank = |entry: &Entry| (word(entry) ^ 1 << 63) as i64;
        let sorted = ballroom_storage::sorted(entries.iter().copied(), entries.len(), rank);
        entries.copy_from_slice(&sorted);
    }
    let refine =
        |run: &mut [Entry]| match is_text && (word(&run[0]) ^ flip) as u8 > TEXT_BYTES as u8 {
            _ if run.len() == 1 => {}
            true => sort(run, keys, skipped + TEXT_BYTES, words_left - 1),
            false if keys.len() > 1 => sort(run, &keys[1..], 0, words_left - 1),
            false => {}
        };
    match (is_text || keys.len() > 1, is_large) {
        (true, true) => entries.par_chunk_by_mut(|a, b| word(a) == word(b)).for_each(refine),
        (true, false) => entries.chunk_by_mut(|a, b| word(a) == word(b)).for_each(refine),
        (false, _) => {}
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn value(kind: usize, random: &mut StdRng) -> Value {
        let floats = [0.0, -0.0, 1.5, -2.5, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        match kind {
            0 => (*[i64::MIN, -1, 0, 7, i64::MAX].choose(random).unwrap()).into(),
            1 => (*floats.choose(random).unwrap()).into(),
            2 => random.random_bool(0.5).into(),
            3 => {
                let start = "x".repeat(*[0, 6, 7, 14, 300].choose(random).unwrap());
                let len = random.random_range(0..4);
                let end = (0..len).map(|_| *['\0', 'a', 'x', 'é'].choose(random).unwrap());
                (start + &end.collect::<String>()).into()
            }
            _ => value(random.random_range(0..4), random),
        }
    }

    #[test]
    fn agrees_with_a_stable_sort_of_values() {
        let random = &mut StdRng::seed_from_u64(0);
        for case in 0..200 {
            let len = if case < 4 { 70_000 } else { random.random_range(2..300) };
            let columns = (0..random.random_range(1..4)).map(|key| {
                let (kind, nulls) = ((case + 3 * key) % 5, *[0.0, 0.2].choose(random).unwrap());
                let mut one = || (!random.random_bool(nulls)).then(|| value(kind, random)).into();
                ((0..len).map(|_| one()).collect(), random.random_bool(0.5))
            });
            let columns: Vec<(Vec<Value>, bool)> = columns.collect();
            let mut expected: Vec<_> = (0..len as u32).collect();
            for (values, descending) in columns.iter().rev() {
                expected.sort_by(|a, b| {
                    let (a, b) = if *descending { (b, a) } else { (a, b) };
                    functions::order(&values[*a as usize], &values[*b as usize])
                });
            }
            let typed = columns.iter().map(|(values, _)| Array::from_values(values.clone()).into());
            let (typed, mut keys): (Vec<Column>, _) = (typed.collect(), Vec::new());
            for (column, (_, descending)) in typed.iter().zip(&columns) {
                Key::extend(&mut keys, column, len, *descending);
            }
            for wanted in [usize::MAX, len / 2, len / 9] {
                assert!(
                    first_rows(&keys, len, wanted) == expected[..wanted.min(len)],
                    "case {case}"
                );
            }
        }
    }
}
