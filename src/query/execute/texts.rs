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

/// A string's word is one more than its position in `places`.
#[derive(Default)]
pub struct Texts {
    /// A batch's own dictionary is kept, and not copied, if most of it is new.
    dictionaries: Vec<Arc<Dictionary>>,
    /// The dictionary and the code of each distinct string.
    places: Vec<(u32, u32)>,
    /// Half of each string's hash, and its position.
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
    /// The word of an entry of the last of `dictionaries`.
    fn word(&mut self, code: u32) -> i64 {
        let Self { dictionaries, places, table, hasher, .. } = self;
        let at = |(dictionary, code): (u32, u32)| dictionaries[dictionary as usize].get(code);
        let place = (dictionaries.len() as u32 - 1, code);
        let (text, next) = (at(place), places.len() as u32);
        let hash = hasher.hash_one(text) as u32;
        let is_same = |known: &(u32, u32)| known.0 == hash && at(places[known.1 as usize]) == text;
        let entry = table.entry(widen(hash), is_same, |known| widen(known.0));
        let position = entry.or_insert((hash, next)).get().1;
        if position == next {
            places.push(place);
        }
        i64::from(position) + 1
    }

    /// The word of each row, unless one is neither a string nor null.
    pub fn words(&mut self, column: &Column, len: usize) -> Option<Vec<i64>> {
        if let Column::Array(array) = column
            && let Data::String(strings) = &array.data
        {
            return Some(self.words_of(strings, array.valid.as_deref()));
        }
        let is_constant = matches!(column, Column::Constant(_));
        let (mut strings, mut valid) = (Strings::default(), Vec::new());
        for value in (0..if is_constant { 1 } else { len }).map(|row| column.get(row)) {
            valid.push(!value.is_null());
            match value {
                Value::String(text) => strings.push(&text),
                Value::Null => strings.push(""),
                _ => return None,
            }
        }
        let mut words = self.words_of(&strings, Some(&valid));
        words.resize(len, words[0]);
        Some(words)
    }

    fn words_of(&mut self, strings: &Strings, valid: Option<&[bool]>) -> Vec<i64> {
        let (Strings { codes, dictionary }, first_new) = (strings, self.places.len());
        if !Arc::ptr_eq(&self.last, dictionary) {
            let remembered = Some(dictionary.len()).filter(|len| *len <= MAX_REMEMBERED);
            (self.last, self.known) = (dictionary.clone(), vec![UNKNOWN; remembered.unwrap_or(0)]);
        }
        self.dictionaries.push(dictionary.clone());
        let word = |(row, &code): (usize, &u32)| match self.known.get(code as usize) {
            _ if valid.is_some_and(|valid| !valid[row]) => NULL,
            Some(&UNKNOWN) => {
                let word = self.word(code);
                self.known[code as usize] = word;
                word
            }
            Some(&word) => word,
            None => self.word(code),
        };
        let words = codes.iter().enumerate().map(word).collect();
        let new = &mut self.places[first_new..];
        let bytes: usize = new.iter().map(|(_, code)| dictionary.get(*code).len()).sum();
        if 2 * new.len() <= dictionary.len() || 2 * bytes < dictionary.bytes() {
            let mut own = Dictionary::default();
            new.iter_mut().for_each(|(_, code)| *code = own.push(dictionary.get(*code)));
            self.dictionaries.pop();
            self.dictionaries.extend((!own.is_empty()).then(|| Arc::new(own)));
        }
        words
    }

    /// The strings that some words stand for.
    pub fn column(&self, words: &[i64]) -> Column {
        let place = |&word: &i64| (word != NULL).then(|| self.places[word as usize - 1]);
        let text = |word| place(word).map(|(at, code)| self.dictionaries[at as usize].get(code));
        if let [word] = words {
            return Column::Constant(text(word).into());
        }
        let mut dictionaries = words.iter().filter_map(place).map(|(dictionary, _)| dictionary);
        let strings = match dictionaries.next().filter(|first| dictionaries.all(|it| it == *first))
        {
            Some(sole) => Strings {
                codes: words.iter().map(|word| place(word).map_or(0, |it| it.1)).collect(),
                dictionary: self.dictionaries[sole as usize].clone(),
            },
            None => words.iter().map(|word| text(word).unwrap_or("")).collect(),
        };
        let valid = words.contains(&NULL).then(|| words.iter().map(|word| *word != NULL).collect());
        Array { data: Data::String(strings), valid }.into()
    }
}
