//! Grouping, aggregates and `DISTINCT`.

use std::ops::Range;

use ballroom_storage::Data;
use smallvec::SmallVec;

use super::numbering::Numbering;
use super::{BATCH_ROWS, Batch, Column, Emit, Reader};
use crate::error::Result;
use crate::query::functions::Accumulator;
use crate::query::plan::{AggregateFunction, Aggregation, Slot};

/// One aggregate's state in every group.
enum Totals {
    Counts(Vec<i64>),
    Accumulators(Vec<Accumulator>),
    /// Each distinct set of arguments, to be added up at the end. If there are keys, the group's
    /// number comes after them.
    Distinct(Numbering),
}

fn batches(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(BATCH_ROWS).map(move |start| start..len.min(start + BATCH_ROWS))
}

fn group_column(groups: impl Iterator<Item = u32>) -> Column {
    Column::integers(groups.map(i64::from).collect())
}

/// Takes the groups off the end of some distinct arguments, if they have them.
fn pop_groups(columns: &mut SmallVec<[Column; 2]>, arguments: usize, len: usize) -> Vec<u32> {
    columns.drain(arguments..).next().map_or(Vec::new(), |groups| groups.positions(len))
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
            Self::Counts(counts) if is_full => groups.iter().for_each(|g| counts[*g as usize] += 1),
            Self::Counts(counts) => rows.for_each(|row| counts[group(row)] += 1),
            Self::Accumulators(all) => {
                if let Some(percentile) = args.get(1) {
                    (0..len)
                        .try_for_each(|row| all[group(row)].set_percentile(&percentile.get(row)))?;
                }
                let data =
                    if let Column::Array(array) = &args[0] { Some(&array.data) } else { None };
                match data {
                    Some(Data::Int(ints)) if is_full => {
                        ints.iter().enumerate().try_for_each(|(r, int)| all[group(r)].add_int(*int))
                    }
                    Some(Data::Int(ints)) => rows.try_for_each(|r| all[group(r)].add_int(ints[r])),
                    Some(Data::Float(floats)) => {
                        rows.try_for_each(|r| all[group(r)].add_float(floats[r]))
                    }
                    _ => rows.try_for_each(|row| all[group(row)].add(&args[0].get(row))),
                }?;
            }
            Self::Distinct(seen) => {
                let mut columns: SmallVec<[Column; 2]> = args.into();
                columns.extend((!groups.is_empty()).then(|| group_column(groups.iter().copied())));
                if is_full {
                    seen.number(&columns, len);
                    return Ok(());
                }
                let rows: Vec<_> = rows.map(|row| row as u32).collect();
                if !rows.is_empty() {
                    columns.iter_mut().for_each(|column| *column = column.take(&rows));
                    seen.number(&columns, rows.len());
                }
            }
        }
        Ok(())
    }

    /// `renumbered` has our number for each of the groups of `later`.
    fn merge(&mut self, later: Self, aggregate: &Aggregation, renumbered: &[u32]) -> Result<()> {
        let groups = renumbered.iter().map(|group| *group as usize);
        match (self, later) {
            (Self::Counts(counts), Self::Counts(later)) => {
                groups.zip(later).for_each(|(group, count)| counts[group] += count);
            }
            (Self::Accumulators(all), Self::Accumulators(later)) => {
                groups.zip(later).try_for_each(|(group, later)| all[group].merge(later))?;
            }
            (totals, Self::Distinct(later)) => {
                for numbers in batches(later.len()) {
                    let mut args = later.columns(numbers.clone());
                    let mut groups = pop_groups(&mut args, aggregate.args.len(), numbers.len());
                    groups.iter_mut().for_each(|group| *group = renumbered[*group as usize]);
                    totals.add(&groups, &args, numbers.len())?;
                }
            }
            _ => unreachable!("both come from one aggregate"),
        }
        Ok(())
    }

    /// A column for each batch of groups.
    fn finish(self, aggregate: &Aggregation, groups: usize) -> Result<Vec<Column>> {
        match self {
            Self::Counts(counts) => {
                Ok(counts.chunks(BATCH_ROWS).map(|part| Column::integers(part.into())).collect())
            }
            Self::Accumulators(all) => {
                let mut results = all.into_iter().map(Accumulator::finish);
                let column = |batch: Range<usize>| {
                    let values = results.by_ref().take(batch.len()).collect::<Result<_>>()?;
                    Ok(Column::from_values(values))
                };
                batches(groups).map(column).collect()
            }
            Self::Distinct(seen) if aggregate.function == AggregateFunction::Count => {
                let mut counts = vec![0; groups];
                for numbers in batches(seen.len()) {
                    if seen.width() == 1 {
                        counts[0] += numbers.len() as i64;
                        continue;
                    }
                    let groups = seen.column(1, numbers.clone()).positions(numbers.len());
                    groups.into_iter().for_each(|group| counts[group as usize] += 1);
                }
                Self::Counts(counts).finish(aggregate, groups)
            }
            distinct => {
                let mut totals = Self::plain(aggregate.function);
                totals.grow(aggregate.function, groups);
                totals.merge(distinct, aggregate, &(0..groups as u32).collect::<Vec<_>>())?;
                totals.finish(aggregate, groups)
            }
        }
    }
}

pub struct Groups<'p> {
    keys: &'p [Slot],
    aggregates: &'p [Aggregation],
    numbering: Numbering,
    totals: Vec<Totals>,
    /// With no keys, whether the one group exists. Aggregates give a row even of nothing.
    has_sole_group: bool,
}

impl<'p> Groups<'p> {
    pub fn new(keys: &'p [Slot], aggregates: &'p [Aggregation]) -> Self {
        let width = |aggregate: &Aggregation| aggregate.args.len() + usize::from(!keys.is_empty());
        let totals = aggregates.iter().map(|aggregate| match aggregate.distinct {
            true => Totals::Distinct(Numbering::new(width(aggregate))),
            false => Totals::plain(aggregate.function),
        });
        let (numbering, totals) = (Numbering::new(keys.len()), totals.collect());
        let has_sole_group = keys.is_empty() && !aggregates.is_empty();
        let mut groups = Self { keys, aggregates, numbering, totals, has_sole_group };
        groups.grow();
        groups
    }

    fn len(&self) -> usize {
        self.numbering.len() + usize::from(self.has_sole_group)
    }

    /// The entries of its largest hash table.
    pub fn size(&self) -> usize {
        let size =
            |totals: &Totals| if let Totals::Distinct(seen) = totals { seen.len() } else { 0 };
        self.totals.iter().map(size).fold(self.numbering.len(), usize::max)
    }

    /// The rows of the result that further input cannot change.
    pub fn settled(&self) -> usize {
        if self.aggregates.is_empty() { self.len() } else { 0 }
    }

    fn grow(&mut self) {
        let len = self.len();
        for (totals, aggregate) in self.totals.iter_mut().zip(self.aggregates) {
            totals.grow(aggregate.function, len);
        }
    }

    pub fn add(&mut self, reader: &Reader, batch: &Batch) -> Result<()> {
        self.has_sole_group = self.keys.is_empty();
        let keys: SmallVec<[_; 2]> = self.keys.iter().map(|k| batch.column(*k).clone()).collect();
        let groups =
            if keys.is_empty() { Vec::new() } else { self.numbering.number(&keys, batch.len) };
        self.grow();
        for (totals, aggregate) in self.totals.iter_mut().zip(self.aggregates) {
            let args = reader.evaluate_all(&aggregate.args, batch)?;
            totals.add(&groups, &args, batch.len).map_err(|error| error.at(aggregate.span))?;
        }
        Ok(())
    }

    pub fn merge(&mut self, later: Self) -> Result<()> {
        self.has_sole_group |= later.has_sole_group;
        let mut renumbered = vec![0; usize::from(later.has_sole_group)];
        for numbers in batches(later.numbering.len()) {
            let keys = later.numbering.columns(numbers.clone());
            renumbered.extend(self.numbering.number(&keys, numbers.len()));
        }
        self.grow();
        for ((totals, later), aggregate) in
            self.totals.iter_mut().zip(later.totals).zip(self.aggregates)
        {
            totals.merge(later, aggregate, &renumbered).map_err(|e| e.at(aggregate.span))?;
        }
        Ok(())
    }

    pub fn finish(self, emit: Emit) -> Result<()> {
        let len = self.len();
        let results = self.totals.into_iter().zip(self.aggregates).map(|(totals, aggregate)| {
            let columns = totals.finish(aggregate, len).map_err(|e| e.at(aggregate.span))?;
            Ok((aggregate.slot, columns.into_iter()))
        });
        let mut results: SmallVec<[_; 2]> = results.collect::<Result<_>>()?;
        for groups in batches(len) {
            let keys = self.keys.iter().copied().zip(self.numbering.columns(groups.clone()));
            let totals = results.iter_mut().filter_map(|(slot, all)| Some((*slot, all.next()?)));
            let with = |batch: Batch, (slot, column)| batch.with(slot, column);
            emit(keys.chain(totals).fold(Batch::new(groups.len()), with))?;
        }
        Ok(())
    }
}
