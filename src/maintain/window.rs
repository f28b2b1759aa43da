//! A subgraph's latest start, and the sliding window that ends there.

use std::ops::Bound;

use ballroom_storage::{ColumnType, Records, Snapshot, Value, Window, micros_to_timestamp};
use roaring::RoaringBitmap;

use super::view::{Set, View};
use crate::context::Context;
use crate::error::Result;
use crate::query::subgraph::{Filter, Members};

/// The search for a latest start looks back over spans that grow by this factor.
const GROWTH: i64 = 8;
const ROWS_AT_ONCE: usize = 256;

/// The latest start among a subgraph's edges, whatever its sliding window leaves out.
pub(crate) fn latest_start(
    snapshot: &Snapshot,
    subgraph: Option<&str>,
    context: &Context,
) -> Result<Option<i64>> {
    let filter = Filter::new(snapshot, subgraph, context)?;
    search(&View::new(snapshot, &filter, None, None, context)?, None)
}

/// The same after a commit in which only the `touched` edges can have changed, if that is known.
/// Neither view slides.
pub(super) fn follow(
    [before, now]: [&View; 2],
    touched: Option<&Members>,
    latest: Option<i64>,
) -> Result<Option<i64>> {
    let Some(touched) = touched else { return search(now, None) };
    let latest_touched = |view: &View| {
        timed(view).try_fold(None, |latest, set| {
            let rows = touched.edges.get(&set.edges.set().id).into_iter().flatten().collect();
            Ok::<_, crate::Error>(latest.max(latest_among(view, set, rows)?))
        })
    };
    match latest_touched(now)? {
        newest if newest >= latest => Ok(newest),
        _ if latest_touched(before)? == latest => search(now, latest),
        _ => Ok(latest),
    }
}

/// The latest start, which is known to be at most `ceiling`.
pub(super) fn search(view: &View, ceiling: Option<i64>) -> Result<Option<i64>> {
    let mut latest = None;
    for set in timed(view) {
        let Some(top) = set.edges.latest_start()? else { continue };
        let found = match set.is_whole {
            true => Some(top),
            false => search_set(view, set, top.min(ceiling.unwrap_or(top)))?,
        };
        latest = latest.max(found);
    }
    Ok(latest)
}

fn search_set(view: &View, set: &Set, mut high: i64) -> Result<Option<i64>> {
    let mut span = Some(1i64);
    loop {
        let low = span.and_then(|span| high.checked_sub(span));
        let rows: Vec<u32> = starting(set.edges, low, high)?.iter().collect();
        let mut latest = None;
        for rows in rows.rchunks(ROWS_AT_ONCE) {
            latest = latest.max(latest_among(view, set, rows.to_vec())?);
            if latest == Some(high) {
                break;
            }
        }
        match low {
            Some(low) if latest.is_none() => high = low,
            _ => return Ok(latest),
        }
        span = span.and_then(|span| span.checked_mul(GROWTH));
    }
}

fn latest_among(view: &View, set: &Set, rows: Vec<u32>) -> Result<Option<i64>> {
    let validity = set.edges.schema().validity;
    let Some(starts) = validity.and_then(|time| set.edges.column(time.start())) else {
        return Ok(None);
    };
    let starts = starts.gather(&view.members_among(set, rows)?)?;
    let times = starts.as_i64().unwrap_or_default().iter().enumerate();
    Ok(times.filter(|&(at, _)| !starts.is_null(at)).map(|(_, &time)| time).max())
}

/// The observed sets with times in the unit of the first, as integers and instants do not compare.
fn timed<'v, 'a>(view: &'v View<'a>) -> impl Iterator<Item = &'v Set<'a>> {
    let is_integer = |set: &Set| Some(*set.edges.schema().time_type()? == ColumnType::Int);
    let observed = view.sets().iter().filter(|set| set.is_observed);
    let unit = observed.clone().find_map(is_integer);
    observed.filter(move |set| unit.is_some() && is_integer(set) == unit)
}

/// The type in which a subgraph's latest start is shown.
pub(super) fn time_type(view: &View) -> ColumnType {
    let types = timed(view).filter_map(|set| set.edges.schema().time_type().cloned());
    types.reduce(|a, b| if a == b { a } else { ColumnType::Timestamp }).unwrap_or(ColumnType::Int)
}

/// The rows that start after `low` and no later than `high`.
fn starting(records: &Records, low: Option<i64>, high: i64) -> Result<RoaringBitmap> {
    let schema = records.schema();
    let Some(validity) = schema.validity else { return Ok(RoaringBitmap::new()) };
    let value = |time| match schema.time_type() {
        Some(ColumnType::Int) => Value::Int(time),
        _ => micros_to_timestamp(time),
    };
    let (low, high) = (low.map(value), value(high));
    let low = low.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
    Ok(records.lookup(validity.start(), low, Bound::Included(&high))?.unwrap_or_default())
}

/// At least the rows that one of two windows sees and the other does not. Each is (low, high].
pub(super) fn crossing(records: &Records, windows: [(i64, i64); 2]) -> Result<RoaringBitmap> {
    let [(old_low, old_high), (low, high)] = windows;
    let between = |a: i64, b: i64| match a == b {
        true => Ok(RoaringBitmap::new()),
        false => starting(records, Some(a.min(b)), a.max(b)),
    };
    let mut rows = between(old_low, low)? | between(old_high, high)?;
    if records.schema().validity.is_some_and(|validity| validity.end().is_some()) {
        // No index orders the ends, but one finds the intervals that hold an instant.
        let open_after = |time: i64| records.visible(Window::AsOf(time.saturating_add(1)));
        rows |= open_after(old_low)? ^ open_after(low)?;
    }
    Ok(rows)
}
