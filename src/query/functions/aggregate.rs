//! Aggregates as accumulators that merge, so that each thread can fold its own rows.

use std::cmp::Ordering;

use ballroom_storage::{Duration, Value};

use super::limits::check_list_length;
use super::{Types, argument_error, mismatch, number, order, overflow, temporal, type_error};
use crate::error::Result;

/// An aggregate function other than `count`. Each skips nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Avg,
    Min,
    Max,
    Collect,
    StDev,
    StDevP,
    PercentileCont,
    PercentileDisc,
}

impl Aggregate {
    const ALL: [Self; 9] = [
        Self::Sum,
        Self::Avg,
        Self::Min,
        Self::Max,
        Self::Collect,
        Self::StDev,
        Self::StDevP,
        Self::PercentileCont,
        Self::PercentileDisc,
    ];

    /// The aggregate of that name, in any case.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|aggregate| aggregate.name().eq_ignore_ascii_case(name))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.into_iter().map(Self::name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Avg => "avg",
            Self::Min => "min",
            Self::Max => "max",
            Self::Collect => "collect",
            Self::StDev => "stDev",
            Self::StDevP => "stDevP",
            Self::PercentileCont => "percentileCont",
            Self::PercentileDisc => "percentileDisc",
        }
    }

    pub fn arity(self) -> usize {
        if matches!(self, Self::PercentileCont | Self::PercentileDisc) { 2 } else { 1 }
    }

    pub fn result(self) -> Types {
        match self {
            Self::Sum => Types::NUMBER | Types::DURATION,
            Self::Avg => Types::FLOAT | Types::DURATION,
            Self::Min | Self::Max => Types::ANY,
            Self::Collect => Types::LIST,
            Self::StDev | Self::StDevP | Self::PercentileCont => Types::FLOAT,
            Self::PercentileDisc => Types::NUMBER,
        }
    }
}

/// An aggregate's state after some rows.
#[derive(Clone)]
pub struct Accumulator {
    aggregate: Aggregate,
    state: State,
}

#[derive(Clone)]
enum State {
    Total(Total),
    /// The least or greatest value so far; null before the first.
    Best(Value),
    Spread(Spread),
    Items {
        items: Vec<Value>,
        percentile: f64,
    },
}

/// Integers add exactly and apart from floats, so only the whole sum can overflow.
#[derive(Clone, Default)]
struct Total {
    count: u64,
    ints: i128,
    floats: Option<f64>,
    /// Their sum, and how many of `count` they are.
    durations: Option<Box<(Duration, u64)>>,
}

/// Welford's running mean and sum of squared deviations.
#[derive(Clone, Copy, Default)]
struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Accumulator {
    pub fn new(aggregate: Aggregate) -> Self {
        let state = match aggregate {
            Aggregate::Sum | Aggregate::Avg => State::Total(Total::default()),
            Aggregate::Min | Aggregate::Max => State::Best(Value::Null),
            Aggregate::StDev | Aggregate::StDevP => State::Spread(Spread::default()),
            Aggregate::Collect | Aggregate::PercentileCont | Aggregate::PercentileDisc => {
                State::Items { items: Vec::new(), percentile: 0.0 }
            }
        };
        Self { aggregate, state }
    }

    #[inline]
    pub fn add_int(&mut self, int: i64) -> Result<()> {
        match (&mut self.state, self.aggregate) {
            (State::Total(total), _) => {
                total.count += 1;
                total.ints += i128::from(int);
            }
            (State::Best(Value::Int(best)), Aggregate::Min) => *best = int.min(*best),
            (State::Best(Value::Int(best)), _) => *best = int.max(*best),
            _ => return self.add_other(&Value::Int(int)),
        }
        Ok(())
    }

    #[inline]
    pub fn add_float(&mut self, float: f64) -> Result<()> {
        match (&mut self.state, self.aggregate) {
            (State::Total(total), _) => {
                total.count += 1;
                *total.floats.get_or_insert(0.0) += float;
            }
            (State::Best(Value::Float(best)), Aggregate::Min) if *best <= float => {}
            (State::Best(Value::Float(best)), Aggregate::Max) if *best >= float => {}
            _ => return self.add_other(&Value::Float(float)),
        }
        Ok(())
    }

    pub fn add(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Null => Ok(()),
            Value::Int(int) => self.add_int(*int),
            Value::Float(float) => self.add_float(*float),
            _ => self.add_other(value),
        }
    }

    /// Everything that the paths for plain numbers leave.
    fn add_other(&mut self, value: &Value) -> Result<()> {
        let aggregate = self.aggregate;
        let unsuited =
            |wanted| mismatch(format_args!("a value in {}()", aggregate.name()), wanted, value);
        let as_number = || number(value).ok_or_else(|| unsuited(Types::NUMBER));
        match &mut self.state {
            State::Total(total) => {
                let Value::Duration(duration) = value else {
                    return Err(unsuited(Types::NUMBER | Types::DURATION));
                };
                total.count += 1;
                total.add_durations(duration, 1)?;
            }
            State::Best(best) => {
                let better =
                    if aggregate == Aggregate::Min { Ordering::Less } else { Ordering::Greater };
                if best.is_null() || order(value, best) == better {
                    best.clone_from(value);
                }
            }
            State::Spread(spread) => {
                spread.merge(Spread { count: 1.0, mean: as_number()?, squares: 0.0 });
            }
            State::Items { items, .. } => {
                if aggregate != Aggregate::Collect {
                    as_number()?;
                }
                check_list_length(items.len() + 1)?;
                items.push(value.clone());
            }
        }
        Ok(())
    }

    /// Takes the second argument of `percentileCont` or `percentileDisc`.
    pub fn set_percentile(&mut self, value: &Value) -> Result<()> {
        let given = number(value).ok_or_else(|| mismatch("a percentile", Types::NUMBER, value))?;
        if !(0.0..=1.0).contains(&given) {
            return Err(argument_error(format!(
                "a percentile lies between 0 and 1, not at {value}"
            )));
        }
        if let State::Items { percentile, .. } = &mut self.state {
            *percentile = given;
        }
        Ok(())
    }

    /// Takes in the same aggregate of rows that came after this one's.
    pub fn merge(&mut self, later: Self) -> Result<()> {
        match (&mut self.state, later.state) {
            (State::Total(total), State::Total(later)) => total.merge(later)?,
            (State::Best(_), State::Best(later)) => self.add(&later)?,
            (State::Spread(spread), State::Spread(later)) => spread.merge(later),
            (
                State::Items { items, percentile },
                State::Items { items: more, percentile: theirs },
            ) => {
                check_list_length(items.len() + more.len())?;
                if !more.is_empty() {
                    *percentile = theirs;
                }
                items.extend(more);
            }
            _ => unreachable!("accumulators of one aggregate have one kind of state"),
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Value> {
        Ok(match (self.state, self.aggregate) {
            (State::Total(total), Aggregate::Sum) => total.sum()?,
            (State::Total(total), _) => total.mean()?,
            (State::Best(best), _) => best,
            (State::Spread(spread), _) if spread.count < 2.0 => Value::Float(0.0),
            (State::Spread(spread), aggregate) => {
                let freedom = spread.count - f64::from(aggregate == Aggregate::StDev);
                (spread.squares / freedom).sqrt().into()
            }
            (State::Items { items, .. }, Aggregate::Collect) => items.into(),
            (State::Items { items, .. }, _) if items.is_empty() => Value::Null,
            (State::Items { mut items, percentile }, Aggregate::PercentileDisc) => {
                let rank = (percentile * items.len() as f64).ceil() as usize;
                items.select_nth_unstable_by(rank.saturating_sub(1), order).1.clone()
            }
            (State::Items { items, percentile }, _) => interpolate(items, percentile).into(),
        })
    }
}

fn interpolate(mut numbers: Vec<Value>, percentile: f64) -> Option<f64> {
    let position = percentile * (numbers.len() - 1) as f64;
    let (_, below, greater) = numbers.select_nth_unstable_by(position as usize, order);
    let below = number(below)?;
    if position.fract() == 0.0 {
        return Some(below);
    }
    let above = number(greater.iter().min_by(|a, b| order(a, b))?)?;
    Some(if above == below { below } else { below + position.fract() * (above - below) })
}

impl Total {
    fn add_durations(&mut self, sum: &Duration, count: u64) -> Result<()> {
        let (so_far, counted) = &mut **self.durations.get_or_insert_default();
        *so_far = temporal::sum(so_far, sum)?;
        *counted += count;
        Ok(())
    }

    fn merge(&mut self, later: Self) -> Result<()> {
        self.count += later.count;
        self.ints += later.ints;
        if let Some(floats) = later.floats {
            *self.floats.get_or_insert(0.0) += floats;
        }
        later.durations.map_or(Ok(()), |durations| self.add_durations(&durations.0, durations.1))
    }

    fn duration(&self) -> Result<Option<Duration>> {
        match self.durations.as_deref() {
            Some((_, count)) if *count < self.count => {
                Err(type_error("numbers and durations cannot be added together"))
            }
            durations => Ok(durations.map(|(sum, _)| *sum)),
        }
    }

    fn sum(self) -> Result<Value> {
        match (self.duration()?, self.floats) {
            (Some(duration), _) => Ok(duration.into()),
            (None, Some(floats)) => Ok((floats + self.ints as f64).into()),
            (None, None) => self.ints.try_into().map(Value::Int).map_err(|_| overflow("the sum")),
        }
    }

    fn mean(self) -> Result<Value> {
        if let Some(duration) = self.duration()? {
            return temporal::divide(&duration, &Value::Int(self.count as i64)).map(Value::from);
        }
        let sum = self.floats.unwrap_or(0.0) + self.ints as f64;
        Ok((self.count > 0).then(|| sum / self.count as f64).into())
    }
}

impl Spread {
    fn merge(&mut self, other: Self) {
        if other.count == 0.0 {
            return;
        }
        let (gap, share) = (other.mean - self.mean, other.count / (self.count + other.count));
        self.squares += other.squares + self.count * share * gap * gap;
        self.mean += gap * share;
        self.count += other.count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(aggregate: Aggregate, values: &[Value]) -> Accumulator {
        let mut accumulator = Accumulator::new(aggregate);
        for value in values {
            accumulator.set_percentile(&Value::Float(0.3)).unwrap();
            accumulator.add(value).unwrap();
        }
        accumulator
    }

    #[test]
    fn merging_at_any_row_gives_the_result_of_one_pass() {
        let values = [4.into(), Value::Null, 2.5.into(), (-7).into(), 9.25.into(), 4.into()];
        for aggregate in Aggregate::ALL {
            let whole = fold(aggregate, &values).finish().unwrap();
            for cut in 0..=values.len() {
                let mut merged = fold(aggregate, &values[..cut]);
                merged.merge(fold(aggregate, &values[cut..])).unwrap();
                match (merged.finish().unwrap(), &whole) {
                    (Value::Float(a), Value::Float(b)) => assert!((a - b).abs() < 1e-12),
                    (merged, _) => assert_eq!(merged, whole, "{aggregate:?} cut at {cut}"),
                }
            }
        }
    }
}
