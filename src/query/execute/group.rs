//! Grouping, aggregates and `DISTINCT`.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, LazyLock};

use ballroom_storage::{Data, Dictionary, Value};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{BATCH_ROWS, Batch, Column, Emit, Owner, Reader};
use crate::error::Result;
use crate::query::functions::{self, Accumulator};
use crate::query::plan::{AggregateFunction, Aggregation, Slot};

/// The largest dictionary for which it pays to remember each entry's group.
const MAX_REMEMBERED_STRINGS: usize = 1 << 16;

/// How sparse integer keys may be for an array of their groups to pay.
const NUMBERS_PER_GROUP: usize = 32;

const UNKNOWN: u32 = u32::MAX;

/// Numbers distinct tuples of values in order of first appearance.
struct Numbering {
    width: usize,
    /// The tuples, one after another.
    values: Vec<Value>,
    /// Half of each tuple's hash, which spares most visits to `values`, and its number.
    table: HashTable<(u32, u32)>,
}

impl Numbering {
    fn new(width: usize) -> Self {
        Self { width, values: Vec::new(), table: HashTable::new() }
    }

    fn len(&self) -> usize {
        self.table.len()
    }

    fn tuple(&self, number: usize) -> &[Value] {
        &self.values[number * self.width..][..self.width]
    }

    fn number(&mut self, tuple: &[Value]) -> u32 {
        static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let mut hasher = STATE.build_hasher();
        tuple.iter().for_each(|value| functions::hash_value(value, &mut hasher));
        let hash = hasher.finish() as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let Self { width, values, table } = self;
        let is_same = |&(known_hash, known): &(u32, u32)| {
            let known = || &values[known as usize * *width..][..*width];
            known_hash == hash
                && known().iter().zip(tuple).all(|(a, b)| functions::equivalent(a, b))
        };
        let next = table.len() as u32;
        match table.entry(widen(hash), is_same, |known| widen(known.0)) {
            Entry::Occupied(entry) => entry.get().1,
            Entry::Vacant(entry) => {
                entry.insert((hash, next));
                values.extend_from_slice(tuple);
                next
            }
        }
    }
}

/// One aggregate's state in every group.
enum Totals {
    Counts(Vec<i64>),
    Accumulators(Vec<Accumulator>),
    /// Each group's number with each distinct set of arguments, to be added up at the end.
    Distinct(Numbering),
}

impl Totals {
    fn plain(function: AggregateFunction) -> Self {
        match function {
            AggregateFunction::Count => Self::Counts(Vec::new()),
            AggregateFunction::Other(_) => Self::Accumulators(Vec::new()),
        }
    }

    fn grow(&mut self, function: AggregateFunction, groups: usize) {
        match (self, function) {
            (Self::Counts(counts), _) => counts.resize(groups, 0),
            (Self::Accumulators(all), AggregateFunction::Other(aggregate)) => {
                all.resize_with(groups, || Accumulator::new(aggregate));
            }
            _ => {}
        }
    }

    /// `groups` has the group of each row, or is empty if there is only the one.
    fn add(&mut self, groups: &[u32], args: &[Column], len: usize) -> Result<()> {
        let group = |row: usize| groups.get(row).map_or(0, |group| *group as usize);
        let is_full = args.first().is_none_or(Column::has_no_nulls);
        let mut rows = (0..len).filter(|&row| is_full || !args[0].is_null(row));
        match self {
            Self::Counts(counts) if groups.is_empty() => {
                counts[0] += if is_full { len } else { rows.count() } as i64;
            }
            Self::Counts(counts) => rows.for_each(|row| counts[group(row)] += 1),
            Self::Accumulators(all) => {
                if let Some(percentile) = args.get(1) {
                    (0..len)
                        .try_for_each(|row| all[group(row)].set_percentile(&percentile.get(row)))?;
                }
                let data =
                    if let Column::Array(array) = &args[0] { Some(&array.data) } else { None };
                match data {
                    Some(Data::Int(ints)) => rows.try_for_each(|r| all[group(r)].add_int(ints[r])),
                    Some(Data::Float(floats)) => {
                        rows.try_for_each(|r| all[group(r)].add_float(floats[r]))
                    }
                    _ => rows.try_for_each(|row| all[group(row)].add(&args[0].get(row))),
                }?;
            }
            Self::Distinct(seen) => {
                let mut tuple = Vec::new();
                for row in rows {
                    tuple.clear();
                    tuple.push(Value::Int(group(row) as i64));
                    tuple.extend(args.iter().map(|arg| arg.get(row)));
                    seen.number(&tuple);
                }
            }
        }
        Ok(())
    }

    /// `renumbered` has our number for each of the groups of `later`.
    fn merge(&mut self, later: Self, renumbered: &[u32]) -> Result<()> {
        let groups = renumbered.iter().map(|group| *group as usize);
        match (self, later) {
            (Self::Counts(counts), Self::Counts(later)) => {
                groups.zip(later).for_each(|(group, count)| counts[group] += count);
            }
            (Self::Accumulators(all), Self::Accumulators(later)) => {
                groups.zip(later).try_for_each(|(group, later)| all[group].merge(later))?;
            }
            (Self::Distinct(seen), Self::Distinct(mut later)) => {
                for tuple in later.values.chunks_mut(later.width) {
                    tuple[0] = renumbered[group_of(tuple)].into();
                    seen.number(tuple);
                }
            }
            _ => unreachable!("both come from one aggregate"),
        }
        Ok(())
    }

    fn finish(self, function: AggregateFunction, groups: usize) -> Result<Vec<Value>> {
        match self {
            Self::Counts(counts) => Ok(counts.into_iter().map(Value::Int).collect()),
            Self::Accumulators(all) => all.into_iter().map(Accumulator::finish).collect(),
            Self::Distinct(seen) => {
                let mut totals = Self::plain(function);
                totals.grow(function, groups);
                for tuple in seen.values.chunks(seen.width) {
                    match &mut totals {
                        Self::Counts(counts) => counts[group_of(tuple)] += 1,
                        Self::Accumulators(all) => {
                            let accumulator = &mut all[group_of(tuple)];
                            tuple.get(2).map_or(Ok(()), |p| accumulator.set_percentile(p))?;
                            accumulator.add(&tuple[1])?;
                        }
                        Self::Distinct(_) => {}
                    }
                }
                totals.finish(function, groups)
            }
        }
    }
}

fn group_of(tuple: &[Value]) -> usize {
    if let Value::Int(group) = tuple[0] { group as usize } else { 0 }
}

pub struct Groups<'p> {
    keys: &'p [Slot],
    aggregates: &'p [Aggregation],
    numbering: Numbering,
    totals: Vec<Totals>,
    /// The group of each entry of the last dictionary, as far as it is known.
    by_code: Option<(Arc<Dictionary>, Vec<u32>)>,
    /// The same for small integers, or for the rows of one owner. It costs one cache miss a row,
    /// where hashing costs three.
    by_number: (Option<Owner>, Vec<u32>),
}

impl<'p> Groups<'p> {
    pub fn new(keys: &'p [Slot], aggregates: &'p [Aggregation]) -> Self {
        let totals = aggregates.iter().map(|aggregate| match aggregate.distinct {
            true => Totals::Distinct(Numbering::new(1 + aggregate.args.len())),
            false => Totals::plain(aggregate.function),
        });
        let (numbering, totals) = (Numbering::new(keys.len()), totals.collect());
        let mut groups = Self {
            keys,
            aggregates,
            numbering,
            totals,
            by_code: None,
            by_number: (None, Vec::new()),
        };
        // Aggregates with no keys give one row even of nothing.
        if keys.is_empty() && !aggregates.is_empty() {
            groups.numbering.number(&[]);
            groups.grow();
        }
        groups
    }

    pub fn len(&self) -> usize {
        self.numbering.len()
    }

    /// The rows of the result that further input cannot change.
    pub fn settled(&self) -> usize {
        if self.aggregates.is_empty() { self.numbering.len() } else { 0 }
    }

    fn grow(&mut self) {
        for (totals, aggregate) in self.totals.iter_mut().zip(self.aggregates) {
            totals.grow(aggregate.function, self.numbering.len());
        }
    }

    pub fn add(&mut self, reader: &Reader, batch: &Batch) -> Result<()> {
        let groups = self.assign(batch);
        self.grow();
        for (totals, aggregate) in self.totals.iter_mut().zip(self.aggregates) {
            let args = reader.evaluate_all(&aggregate.args, batch)?;
            totals.add(&groups, &args, batch.len).map_err(|error| error.at(aggregate.span))?;
        }
        Ok(())
    }

    /// The group of each row; nothing if there are no keys.
    fn assign(&mut self, batch: &Batch) -> Vec<u32> {
        let columns: Vec<_> = self.keys.iter().map(|key| batch.column(*key)).collect();
        let most_numbers = NUMBERS_PER_GROUP * (self.numbering.len() + 1);
        let (numbering, mut tuple) = (&mut self.numbering, Vec::new());
        let mut look_up = |row: usize| {
            tuple.clear();
            tuple.extend(columns.iter().map(|column| column.get(row)));
            numbering.number(&tuple)
        };
        match columns[..] {
            [] => {
                look_up(0);
                Vec::new()
            }
            [Column::Array(array)]
                if let Data::String(strings) = &array.data
                    && strings.dictionary.len() <= MAX_REMEMBERED_STRINGS =>
            {
                self.by_code.take_if(|(known, _)| !Arc::ptr_eq(known, &strings.dictionary));
                let (_, groups) = self.by_code.get_or_insert_with(|| {
                    (strings.dictionary.clone(), vec![UNKNOWN; strings.dictionary.len()])
                });
                let group_of_row = |(row, code): (usize, &u32)| match &mut groups[*code as usize] {
                    _ if array.valid.as_ref().is_some_and(|valid| !valid[row]) => look_up(row),
                    unknown @ &mut UNKNOWN => {
                        *unknown = look_up(row);
                        *unknown
                    }
                    known => *known,
                };
                strings.codes.iter().enumerate().map(group_of_row).collect()
            }
            [Column::Elements(owner, rows)] => {
                let known = remembered(&mut self.by_number, Some(*owner));
                by_number(rows.iter().map(|row| i64::from(*row)), known, most_numbers, look_up)
            }
            [Column::Array(array)] if let (Data::Int(ints), None) = (&array.data, &array.valid) => {
                let known = remembered(&mut self.by_number, None);
                by_number(ints.iter().copied(), known, most_numbers, look_up)
            }
            _ => (0..batch.len).map(look_up).collect(),
        }
    }

    pub fn merge(&mut self, later: Self) -> Result<()> {
        let renumber = |group| self.numbering.number(later.numbering.tuple(group));
        let renumbered: Vec<_> = (0..later.numbering.len()).map(renumber).collect();
        self.grow();
        for ((totals, later), aggregate) in
            self.totals.iter_mut().zip(later.totals).zip(self.aggregates)
        {
            totals.merge(later, &renumbered).map_err(|error| error.at(aggregate.span))?;
        }
        Ok(())
    }

    pub fn finish(self, emit: Emit) -> Result<()> {
        let len = self.numbering.len();
        let results = self.totals.into_iter().zip(self.aggregates).map(|(totals, aggregate)| {
            let values =
                totals.finish(aggregate.function, len).map_err(|e| e.at(aggregate.span))?;
            Ok((aggregate.slot, values.into_iter()))
        });
        let mut results: Vec<_> = results.collect::<Result<_>>()?;
        for start in (0..len).step_by(BATCH_ROWS) {
            let groups = start..len.min(start + BATCH_ROWS);
            let mut batch = Batch::new(groups.len());
            for (position, slot) in self.keys.iter().enumerate() {
                let values =
                    groups.clone().map(|group| self.numbering.tuple(group)[position].clone());
                batch.set(*slot, Column::from_values(values.collect()));
            }
            for (slot, values) in &mut results {
                batch.set(*slot, Column::from_values(values.take(groups.len()).collect()));
            }
            emit(batch)?;
        }
        Ok(())
    }
}

/// The groups remembered for this owner's rows or for integers, having forgotten any others.
fn remembered(memory: &mut (Option<Owner>, Vec<u32>), owner: Option<Owner>) -> &mut Vec<u32> {
    if memory.0 != owner {
        *memory = (owner, Vec::new());
    }
    &mut memory.1
}

/// The group of each key, remembering those of keys below `most`.
fn by_number(
    keys: impl Iterator<Item = i64>,
    known: &mut Vec<u32>,
    most: usize,
    mut look_up: impl FnMut(usize) -> u32,
) -> Vec<u32> {
    let group = |(row, key): (usize, i64)| {
        let Some(key) = usize::try_from(key).ok().filter(|key| *key < most) else {
            return look_up(row);
        };
        if key >= known.len() {
            known.resize(key + 1, UNKNOWN);
        }
        if known[key] == UNKNOWN {
            known[key] = look_up(row);
        }
        known[key]
    };
    keys.enumerate().map(group).collect()
}
