//! Which nodes and edges `AS OF` and `DURING` see.

use ballroom_storage::{ColumnType, Data, Lifetime, Records, Validity, Value, Window};

use super::column::mismatch;
use super::graph::{by_owner, only_null};
use super::{Column, Owner, Reader};
use crate::error::{Error, ErrorKind, Result};

/// A window, and whether its times are integers and not instants.
#[derive(Clone, Copy)]
pub struct Period {
    window: Window,
    is_integer: bool,
}

impl Period {
    /// From one instant or two bounds.
    pub fn new(bounds: &[Value]) -> Result<Self> {
        let time = |bound: &Value| {
            bound.as_time().ok_or_else(|| {
                let error = mismatch("a date, a timestamp or an integer", bound);
                let is_text = matches!(bound, Value::String(_));
                if is_text {
                    error.with_hint("convert it with date() or datetime()")
                } else {
                    error
                }
            })
        };
        let is_integer = matches!(bounds[0], Value::Int(_));
        let window = match bounds {
            [from, to] => Window::During(time(from)?, time(to)?),
            _ => Window::AsOf(time(&bounds[0])?),
        };
        if bounds.iter().any(|bound| matches!(bound, Value::Int(_)) != is_integer) {
            let message = "DURING cannot mix an integer with a date or a timestamp";
            return Err(Error::new(ErrorKind::Type, message));
        }
        if matches!(window, Window::During(from, to) if from > to) {
            return Err(Error::new(ErrorKind::Argument, "this period ends before it starts"));
        }
        Ok(Self { window, is_integer })
    }

    /// The window, unless these records have no validity.
    pub fn over(self, records: &Records) -> Result<Option<Window>> {
        let Some(time_type) = records.schema().time_type() else { return Ok(None) };
        if (*time_type == ColumnType::Int) == self.is_integer {
            return Ok(Some(self.window));
        }
        let (given, hint) = match self.is_integer {
            true => ("an integer", "give a date() or a datetime()"),
            false => ("a date or a timestamp", "give an integer in the column's own unit"),
        };
        let name = &records.schema().name;
        let message = format!("the times of `{name}` are {time_type}, but this is {given}");
        Err(Error::new(ErrorKind::Type, message).with_hint(hint))
    }
}

/// The lifetime of each of these rows.
pub fn lifetimes(records: &Records, rows: &[u32]) -> Result<Vec<Lifetime>> {
    let Some(validity) = records.schema().validity else {
        return Ok(vec![Lifetime::Always; rows.len()]);
    };
    let gather =
        |id: Option<_>| id.and_then(|id| records.column(id)).map(|c| c.gather(rows)).transpose();
    let (starts, ends) = (gather(Some(validity.start()))?, gather(validity.end())?);
    let time = |array: &Option<ballroom_storage::Array>, row: usize| {
        array.as_ref().filter(|array| !array.is_null(row))?.as_i64().map(|times| times[row])
    };
    let lifetime = |row| match (time(&starts, row), validity) {
        (None, _) => Lifetime::Always,
        (Some(start), Validity::At(_)) => Lifetime::At(start),
        (Some(start), Validity::From(..)) => Lifetime::From(start, time(&ends, row)),
    };
    Ok((0..rows.len()).map(lifetime).collect())
}

const ALL: Column = Column::Constant(Value::Bool(true));

impl Reader<'_> {
    /// Applies `test` to the elements in `args[0]`, under the window in the other arguments.
    pub(super) fn visible(
        &self,
        args: &[Column],
        len: usize,
        test: fn(&Self, Owner, &[u32], Period) -> Result<Column>,
    ) -> Result<Column> {
        let bounds = |row: usize| args[1..].iter().map(|bound| bound.get(row)).collect::<Vec<_>>();
        let run = |elements: &Column, len: usize, bounds: &[Value]| {
            let period = Period::new(bounds)?;
            by_owner(elements, len, only_null, |owner, rows| test(self, owner, rows, period))
        };
        if args[1..].iter().all(|bound| matches!(bound, Column::Constant(_))) {
            return run(&args[0], len, &bounds(0));
        }
        // The matches of one input row lie together, and share its window.
        let rows: Vec<u32> = (0..len as u32).collect();
        let same =
            |a: &u32, b: &u32| args[1..].iter().all(|c| c.get(*a as usize) == c.get(*b as usize));
        let parts = rows.chunk_by(same).map(|rows| {
            Ok((run(&args[0].take(rows), rows.len(), &bounds(rows[0] as usize))?, rows.len()))
        });
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        Ok(Column::concat(&parts.iter().map(|(part, len)| (part, *len)).collect::<Vec<_>>()))
    }

    pub(super) fn sees_elements(
        &self,
        owner: Owner,
        rows: &[u32],
        period: Period,
    ) -> Result<Column> {
        let records = self.records(owner)?;
        let Some(window) = period.over(records)? else { return Ok(ALL) };
        let seen = lifetimes(records, rows)?.into_iter().map(|lifetime| window.sees(lifetime));
        Ok(Data::Bool(seen.collect()).into())
    }

    /// At the end of a timed edge, an event need only have happened.
    pub(super) fn sees_ends(&self, owner: Owner, rows: &[u32], period: Period) -> Result<Column> {
        let Owner::Set(set) = owner else { return Ok(ALL) };
        let edges = self.snapshot.edges(set)?;
        let tables = [self.snapshot.nodes(edges.set().from)?, self.snapshot.nodes(edges.set().to)?];
        if tables.iter().all(|table| table.schema().validity.is_none()) {
            return Ok(ALL);
        }
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        edges.gather_ends(rows, &mut sources, &mut targets)?;
        let (own, mut seen) = (lifetimes(edges, rows)?, vec![true; rows.len()]);
        for (table, ends) in tables.into_iter().zip([sources, targets]) {
            let Some(window) = period.over(table)? else { continue };
            for ((seen, own), end) in seen.iter_mut().zip(&own).zip(lifetimes(table, &ends)?) {
                let is_relaxed = *own != Lifetime::Always && matches!(end, Lifetime::At(_));
                *seen &= if is_relaxed { window.for_event_ends() } else { window }.sees(end);
            }
        }
        Ok(Data::Bool(seen).into())
    }
}
