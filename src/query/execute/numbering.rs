//! Numbers the distinct tuples of some columns in order of first appearance.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use ballroom_storage::{Data, Value};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use smallvec::SmallVec;

use super::numbers::Numbers;
use super::texts::{Texts, widen};
use super::{Column, Owner};
use crate::query::functions;

/// A member of a tuple: any value, or for speed a word that stands for one.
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

/// What the words of a column stand for.
enum Kind {
    Integers,
    Rows(Owner),
    Texts(Box<Texts>),
}

impl Kind {
    /// The one that the first row suggests.
    fn of(column: &Column) -> Self {
        match column.get(0) {
            Value::Int(_) => Self::Integers,
            other => {
                Owner::of(&other).map_or_else(|| Self::Texts(Box::default()), |it| Self::Rows(it.0))
            }
        }
    }

    /// `None` if some row is of another kind.
    fn words<'c>(&mut self, column: &'c Column, len: usize) -> Option<Cow<'c, [i64]>> {
        Some(match (self, column) {
            (Self::Texts(texts), _) => texts.words(column, len)?.into(),
            (Self::Integers, Column::Array(array)) => match (&array.data, &array.valid) {
                (Data::Int(ints), None) => ints.into(),
                _ => return None,
            },
            (Self::Integers, Column::Constant(Value::Int(int))) => vec![*int; len].into(),
            (Self::Rows(own), Column::Elements(owner, rows)) if own == owner => {
                rows.iter().map(|row| i64::from(*row)).collect()
            }
            (Self::Rows(own), Column::Constant(value)) => {
                let (_, row) = Owner::of(value).filter(|found| found.0 == *own)?;
                vec![row.into(); len].into()
            }
            _ => return None,
        })
    }
}

enum Form {
    /// Every column so far has held words, each of one kind.
    Words {
        kinds: SmallVec<[Kind; 2]>,
        tuples: Tuples<i64>,
    },
    Values(Tuples<Value>),
}

pub struct Numbering {
    width: usize,
    form: Form,
    /// For a single column of words, it takes the place of the tuples' hash table.
    numbers: Numbers,
}

impl Numbering {
    /// For tuples of at least one value.
    pub fn new(width: usize) -> Self {
        let form = Form::Words { kinds: SmallVec::new(), tuples: Tuples::default() };
        Self { width, form, numbers: Numbers::default() }
    }

    pub fn len(&self) -> usize {
        match &self.form {
            Form::Words { tuples, .. } => tuples.table.len() + self.numbers.len(),
            Form::Values(tuples) => tuples.table.len(),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of each row.
    pub fn number(&mut self, columns: &[Column], len: usize) -> Vec<u32> {
        if let Some(numbers) = self.number_words(columns, len) {
            return numbers;
        }
        if let Form::Words { .. } = self.form {
            let (count, earlier) = (self.len(), self.columns(0..self.len()));
            (self.form, self.numbers) = (Form::Values(Tuples::default()), Numbers::default());
            if count > 0 {
                self.number(&earlier, count);
            }
        }
        let Form::Values(tuples) = &mut self.form else { unreachable!("set above") };
        let mut tuple = Vec::new();
        let number = |row: usize| {
            tuple.clear();
            tuple.extend(columns.iter().map(|column| column.get(row)));
            tuples.number(&tuple)
        };
        (0..len).map(number).collect()
    }

    fn number_words(&mut self, columns: &[Column], len: usize) -> Option<Vec<u32>> {
        let Form::Words { kinds, tuples } = &mut self.form else { return None };
        if kinds.is_empty() {
            kinds.extend(columns.iter().map(Kind::of));
            match self.width {
                1 => self.numbers.reserve(len),
                _ => tuples.table.reserve(len, |known| widen(known.0)),
            }
            tuples.items.reserve(len * self.width);
        }
        let columns = kinds.iter_mut().zip(columns).map(|(kind, column)| kind.words(column, len));
        let columns: SmallVec<[_; 2]> = columns.collect::<Option<_>>()?;
        let [words] = &columns[..] else {
            let mut tuple = vec![0; self.width];
            let number = |row: usize| {
                tuple.iter_mut().zip(&columns).for_each(|(word, column)| *word = column[row]);
                tuples.number(&tuple)
            };
            return Some((0..len).map(number).collect());
        };
        let number = |word: &i64| {
            let (number, is_new) = self.numbers.add(*word);
            if is_new {
                tuples.items.push(*word);
            }
            number
        };
        Some(words.iter().map(number).collect())
    }

    /// The tuples with these numbers, as a column for each position.
    pub fn columns(&self, numbers: Range<usize>) -> SmallVec<[Column; 2]> {
        (0..self.width).map(|position| self.column(position, numbers.clone())).collect()
    }

    /// One position of the tuples with these numbers.
    pub fn column(&self, position: usize, numbers: Range<usize>) -> Column {
        let places = numbers.map(|number| number * self.width + position);
        match &self.form {
            Form::Words { kinds, tuples } => {
                let words = places.map(|place| tuples.items[place]);
                match kinds.get(position) {
                    Some(Kind::Rows(owner)) => {
                        Column::elements(*owner, words.map(|row| row as u32).collect())
                    }
                    Some(Kind::Texts(texts)) => texts.column(&words.collect::<Vec<_>>()),
                    _ => Column::integers(words.collect()),
                }
            }
            Form::Values(tuples) => {
                Column::from_values(places.map(|at| tuples.items[at].clone()).collect())
            }
        }
    }
}
