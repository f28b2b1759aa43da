//! Numbers the distinct tuples of some columns in order of first appearance.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use ballroom_storage::{Data, Dictionary, Value};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use smallvec::SmallVec;

use super::{Column, Owner};
use crate::query::functions;

/// The largest dictionary for which it pays to remember each entry's number.
const MAX_REMEMBERED_STRINGS: usize = 1 << 16;
/// How sparse integers may be for an array of their numbers to pay.
const INTEGERS_PER_NUMBER: usize = 32;
const UNKNOWN: u32 = u32::MAX;

/// A member of a tuple: any value, or for speed a word that stands for an integer or an element.
trait Item: Clone {
    fn hash(&self, hasher: &mut impl Hasher);
    fn is_same(&self, other: &Self) -> bool;
}

impl Item for i64 {
    #[inline]
    fn hash(&self, hasher: &mut impl Hasher) {
        hasher.write_i64(*self);
    }

    #[inline]
    fn is_same(&self, other: &Self) -> bool {
        self == other
    }
}

impl Item for Value {
    fn hash(&self, hasher: &mut impl Hasher) {
        functions::hash_value(self, hasher);
    }

    fn is_same(&self, other: &Self) -> bool {
        functions::equivalent(self, other)
    }
}

#[derive(Default)]
struct Tuples<T> {
    /// One tuple after another.
    items: Vec<T>,
    /// Half of each tuple's hash, which spares most visits to `items`, and its number.
    table: HashTable<(u32, u32)>,
}

#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Item> Tuples<T> {
    #[inline]
    fn number(&mut self, tuple: &[T]) -> u32 {
        static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let mut hasher = STATE.build_hasher();
        tuple.iter().for_each(|item| item.hash(&mut hasher));
        let (hash, next) = (hasher.finish() as u32, self.table.len() as u32);
        let is_same = |&(known_hash, known): &(u32, u32)| {
            let known = || &self.items[known as usize * tuple.len()..];
            known_hash == hash && known().iter().zip(tuple).all(|(a, b)| a.is_same(b))
        };
        match self.table.entry(widen(hash), is_same, |known| widen(known.0)) {
            Entry::Occupied(entry) => entry.get().1,
            Entry::Vacant(entry) => {
                entry.insert((hash, next));
                self.items.extend_from_slice(tuple);
                next
            }
        }
    }
}

/// What the words of a column stand for: the rows of an owner, or else integers.
type Kind = Option<Owner>;

fn words(column: &Column, len: usize) -> Option<(Kind, Cow<'_, [i64]>)> {
    Some(match column {
        Column::Array(array) => match (&array.data, &array.valid) {
            (Data::Int(ints), None) => (None, ints.into()),
            _ => return None,
        },
        Column::Elements(owner, rows) => (Some(*owner), rows.iter().map(|r| *r as i64).collect()),
        Column::Constant(Value::Int(int)) => (None, vec![*int; len].into()),
        Column::Constant(value) => {
            let (owner, row) = Owner::of(value)?;
            (Some(owner), vec![row.into(); len].into())
        }
    })
}

enum Form {
    /// Every column so far has held words, each of one kind.
    Words { kinds: SmallVec<[Kind; 2]>, tuples: Tuples<i64> },
    /// With the dictionary whose entries `known` is for.
    Values(Tuples<Value>, Option<Arc<Dictionary>>),
}

pub struct Numbering {
    width: usize,
    form: Form,
    /// For a single column, the number of each small word or dictionary entry, as far as it is
    /// known. It costs one cache miss a row, where hashing costs three.
    known: Vec<u32>,
}

impl Numbering {
    /// For tuples of at least one value.
    pub fn new(width: usize) -> Self {
        let form = Form::Words { kinds: SmallVec::new(), tuples: Tuples::default() };
        Self { width, form, known: Vec::new() }
    }

    pub fn len(&self) -> usize {
        match &self.form {
            Form::Words { tuples, .. } => tuples.table.len(),
            Form::Values(tuples, _) => tuples.table.len(),
        }
    }

    /// The number of each row.
    pub fn number(&mut self, columns: &[Column], len: usize) -> Vec<u32> {
        if let Some(numbers) = self.number_words(columns, len) {
            return numbers;
        }
        if let Form::Words { .. } = self.form {
            let (count, earlier) = (self.len(), self.columns(0..self.len()));
            (self.form, self.known) = (Form::Values(Tuples::default(), None), Vec::new());
            if count > 0 {
                self.number(&earlier, count);
            }
        }
        let Form::Values(tuples, dictionary) = &mut self.form else { unreachable!("set above") };
        let mut tuple = Vec::new();
        let mut look_up = |row: usize| {
            tuple.clear();
            tuple.extend(columns.iter().map(|column| column.get(row)));
            tuples.number(&tuple)
        };
        let (strings, valid) = match columns {
            [Column::Array(array)]
                if let Data::String(strings) = &array.data
                    && strings.dictionary.len() <= MAX_REMEMBERED_STRINGS =>
            {
                (strings, array.valid.as_ref())
            }
            _ => return (0..len).map(look_up).collect(),
        };
        if !dictionary.as_ref().is_some_and(|known| Arc::ptr_eq(known, &strings.dictionary)) {
            *dictionary = Some(strings.dictionary.clone());
            self.known = vec![UNKNOWN; strings.dictionary.len()];
        }
        let known = &mut self.known[..];
        let number = |(row, code): (usize, &u32)| match &mut known[*code as usize] {
            _ if valid.is_some_and(|valid| !valid[row]) => look_up(row),
            unknown @ &mut UNKNOWN => {
                *unknown = look_up(row);
                *unknown
            }
            known => *known,
        };
        strings.codes.iter().enumerate().map(number).collect()
    }

    fn number_words(&mut self, columns: &[Column], len: usize) -> Option<Vec<u32>> {
        let Form::Words { kinds, tuples } = &mut self.form else { return None };
        let columns = columns.iter().map(|column| words(column, len));
        let columns: SmallVec<[_; 2]> = columns.collect::<Option<_>>()?;
        if kinds.is_empty() {
            kinds.extend(columns.iter().map(|(kind, _)| *kind));
            tuples.table.reserve(len, |known| widen(known.0));
            tuples.items.reserve(len * self.width);
        } else if !kinds.iter().eq(columns.iter().map(|(kind, _)| kind)) {
            return None;
        }
        let [(_, words)] = &columns[..] else {
            let mut tuple = vec![0; self.width];
            let number = |row: usize| {
                tuple.iter_mut().zip(&columns).for_each(|(word, column)| *word = column.1[row]);
                tuples.number(&tuple)
            };
            return Some((0..len).map(number).collect());
        };
        let most = INTEGERS_PER_NUMBER * (tuples.table.len() + 1);
        let known = &mut self.known;
        let number = |word: &i64| {
            let place = *word as u64 as usize;
            match known.get(place) {
                Some(&number) if number != UNKNOWN => number,
                _ => {
                    let number = tuples.number(&[*word]);
                    if place < most {
                        known.resize(known.len().max(place + 1), UNKNOWN);
                        known[place] = number;
                    }
                    number
                }
            }
        };
        Some(words.iter().map(number).collect())
    }

    /// The tuples with these numbers, as a column for each position.
    pub fn columns(&self, numbers: Range<usize>) -> SmallVec<[Column; 2]> {
        let places = |position| numbers.clone().map(move |number| number * self.width + position);
        let column = |position: usize| match &self.form {
            Form::Words { kinds, tuples } => {
                let words = places(position).map(|place| tuples.items[place]);
                match kinds.get(position).copied().flatten() {
                    Some(owner) => Column::elements(owner, words.map(|row| row as u32).collect()),
                    None => Column::integers(words.collect()),
                }
            }
            Form::Values(tuples, _) => {
                Column::from_values(places(position).map(|at| tuples.items[at].clone()).collect())
            }
        };
        (0..self.width).map(column).collect()
    }
}
