//! Validity as the engines' intervals, all in one unit.

use std::sync::Arc;

use ballroom_engines::Interval;
use ballroom_storage::{
    ColumnId, ColumnType, Lifetime, MICROS_PER_DAY, Records, Snapshot, Validity, Value,
};

use super::{NodeIndex, Projection, Scope};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::reading;

type Times = Vec<Option<Interval>>;

/// What the numbers in a time column mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeUnit {
    /// Dates and timestamps.
    Microseconds,
    /// The user's own.
    Integer,
}

/// The option `window`: a length of time.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    length: u64,
    unit: TimeUnit,
}

impl Window {
    pub fn read(options: &mut Options) -> Result<Option<Self>> {
        const DAYS_PER_MONTH: f64 = 365.2425 / 12.0;
        options.read("window", "a positive duration or integer", |value| {
            let (length, unit) = match value {
                Value::Int(length) => (*length, TimeUnit::Integer),
                Value::Duration(length) => {
                    let days = length.months as f64 * DAYS_PER_MONTH + length.days as f64;
                    let seconds = length.seconds as f64 + f64::from(length.nanos) / 1e9;
                    ((days * MICROS_PER_DAY as f64 + seconds * 1e6) as i64, TimeUnit::Microseconds)
                }
                _ => return None,
            };
            (length > 0).then_some(Self { length: length as u64, unit })
        })
    }

    /// The length in the unit of a graph's times, which must be the one that it was given in.
    pub(in crate::procedures) fn length_in(
        self,
        scope: &Scope,
        projection: &Projection,
    ) -> Result<u64> {
        let problem = match projection.time_unit {
            Some(unit) if unit == self.unit => return Ok(self.length),
            None if projection.nodes.len() == 0 => return Ok(self.length),
            None => "`window` needs the task 'time', and a graph with times",
            Some(TimeUnit::Microseconds) => {
                "the times are dates, so `window` must be a duration such as duration('P30D')"
            }
            Some(TimeUnit::Integer) => {
                "the times are INT64, so `window` must be an integer in their unit"
            }
        };
        Err(scope.options.refuse("window", problem))
    }
}

/// Reads times, if they are wanted, and sees to it that their units agree.
pub(super) struct Clock {
    wanted: bool,
    /// The first unit met, and in which table.
    unit: Option<(TimeUnit, Arc<str>)>,
}

impl Clock {
    pub fn new(wanted: bool) -> Self {
        Self { wanted, unit: None }
    }

    pub fn unit(&self) -> Option<TimeUnit> {
        self.unit.as_ref().map(|(unit, _)| *unit)
    }

    pub fn of_nodes(&mut self, snapshot: &Snapshot, nodes: &NodeIndex) -> Result<Option<Times>> {
        let mut all = Times::new();
        for (node_type, &offset) in nodes.types().iter().zip(nodes.offsets()) {
            let rows = node_type.rows.iter().copied();
            if let Some(times) = self.of_rows(snapshot.nodes(node_type.table)?, rows)? {
                all.resize(nodes.len(), None);
                all[offset as usize..][..times.len()].copy_from_slice(&times);
            }
        }
        Ok((!all.is_empty()).then_some(all))
    }

    pub fn of_rows(
        &mut self,
        records: &Records,
        rows: impl Iterator<Item = u32>,
    ) -> Result<Option<Times>> {
        let schema = records.schema();
        let Some(validity) = schema.validity.filter(|_| self.wanted) else { return Ok(None) };
        let is_integer = schema.time_type() == Some(&ColumnType::Int);
        let unit = if is_integer { TimeUnit::Integer } else { TimeUnit::Microseconds };
        let (first_unit, first_table) = self.unit.get_or_insert((unit, schema.name.clone()));
        if *first_unit != unit {
            let message = format!(
                "the times of `{first_table}` and `{}` cannot be compared: one has INT64 and one dates",
                schema.name
            );
            return Err(Error::new(ErrorKind::Type, message)
                .with_hint("leave one out of the subgraph, or use tasks: ['topology']"));
        }

        let rows: Vec<u32> = rows.collect();
        let starts = read(records, Some(validity.start()), &rows)?;
        let ends = read(records, validity.end(), &rows)?;
        let interval = |(start, end): (Option<i64>, Option<i64>)| {
            reading::interval(match validity {
                Validity::At(_) => Lifetime::At(start?),
                Validity::From(..) => Lifetime::From(start?, end),
            })
        };
        Ok(Some(starts.into_iter().zip(ends).map(interval).collect()))
    }
}

fn read(records: &Records, column: Option<ColumnId>, rows: &[u32]) -> Result<Vec<Option<i64>>> {
    let Some(column) = column.and_then(|id| records.column(id)) else {
        return Ok(vec![None; rows.len()]);
    };
    let array = column.gather(rows)?;
    let times = array.as_i64().unwrap_or_default().iter().enumerate();
    Ok(times.map(|(row, &time)| (!array.is_null(row)).then_some(time)).collect())
}
