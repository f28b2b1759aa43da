//! Typed loops for the commonest operators. Each must agree with its counterpart on values.

use std::cmp::Ordering;

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{Array, Data, Strings, Value};
use memchr::memmem::Finder;

use super::column::map_rows;
use super::{Column, text_kernels};
use crate::error::Result;
use crate::query::functions::{self, Function, float_arithmetic, integer_arithmetic};

/// One side of an operator.
#[derive(Clone, Copy)]
enum Side<'c, T> {
    Each(&'c [T]),
    All(T),
}

impl<T: Copy> Side<'_, T> {
    #[inline]
    fn get(self, row: usize) -> T {
        match self {
            Self::Each(values) => values[row],
            Self::All(value) => value,
        }
    }
}

#[inline]
fn zip<A: Copy, B: Copy, R>(left: Side<A>, right: Side<B>, f: impl Fn(A, B) -> R) -> Vec<R> {
    match (left, right) {
        (Side::Each(left), Side::Each(right)) => {
            left.iter().zip(right).map(|(a, b)| f(*a, *b)).collect()
        }
        (Side::Each(left), Side::All(b)) => left.iter().map(|a| f(*a, b)).collect(),
        (Side::All(a), Side::Each(right)) => right.iter().map(|b| f(a, *b)).collect(),
        (Side::All(a), Side::All(b)) => vec![f(a, b)],
    }
}

enum Operand<'c> {
    Int(Side<'c, i64>),
    Float(Side<'c, f64>),
    Date(Side<'c, i64>),
    Instant(Side<'c, i64>),
    Strings(&'c Strings),
    Text(&'c str),
    Other,
}

fn operand(column: &Column) -> Operand<'_> {
    match column {
        Column::Array(array) => match &array.data {
            Data::Int(values) => Operand::Int(Side::Each(values)),
            Data::Float(values) => Operand::Float(Side::Each(values)),
            Data::Date(values) => Operand::Date(Side::Each(values)),
            Data::Timestamp(values) => Operand::Instant(Side::Each(values)),
            Data::String(strings) => Operand::Strings(strings),
            _ => Operand::Other,
        },
        Column::Constant(Value::Int(value)) => Operand::Int(Side::All(*value)),
        Column::Constant(Value::Float(value)) => Operand::Float(Side::All(*value)),
        Column::Constant(Value::String(text)) => Operand::Text(text),
        Column::Constant(time @ (Value::Date(_) | Value::DateTime(_))) => {
            // Only what an array could hold unchanged compares as its entries do.
            match Array::from_values(vec![time.clone()]).data {
                Data::Date(micros) => Operand::Date(Side::All(micros[0])),
                Data::Timestamp(micros) => Operand::Instant(Side::All(micros[0])),
                _ => Operand::Other,
            }
        }
        _ => Operand::Other,
    }
}

fn validity(column: &Column) -> Option<&Vec<bool>> {
    match column {
        Column::Array(array) => array.valid.as_ref(),
        _ => None,
    }
}

/// The result, if a kernel suits the operator and the forms of its operands.
pub fn binary(op: BinaryOp, left: &Column, right: &Column, len: usize) -> Result<Option<Column>> {
    use BinaryOp::*;
    if let (Column::Constant(_), Column::Constant(_)) = (left, right) {
        return Ok(None);
    }
    let valid = match (validity(left), validity(right)) {
        (Some(left), Some(right)) => Some(zip(Side::Each(left), Side::Each(right), |a, b| a & b)),
        (left, right) => left.or(right).cloned(),
    };
    let data = match op {
        Equal | NotEqual if let Some(same) = same_elements(left, right, len) => {
            Some(Data::Bool(same.into_iter().map(|same| same == (op == Equal)).collect()))
        }
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
            comparison(op, operand(left), operand(right), len).map(Data::Bool)
        }
        StartsWith | EndsWith | Contains | Matches => {
            search(op, operand(left), operand(right)).map(Data::Bool)
        }
        Add | Subtract | Multiply | Divide | Modulo => {
            arithmetic(op, operand(left), operand(right), valid.as_deref(), len)?
        }
        _ => None,
    };
    Ok(data.map(|data| Array { data, valid }.into()))
}

/// The result, if a kernel suits the function, its first argument is an array and the others are
/// constants.
pub fn call(function: Function, args: &[Column]) -> Option<Column> {
    let [Column::Array(array), others @ ..] = args else { return None };
    let data = match &array.data {
        Data::Int(ints) => {
            let f = function.on_reals()?;
            Data::Float(ints.iter().map(|int| f(*int as f64)).collect())
        }
        Data::Float(floats) => {
            Data::Float(floats.iter().copied().map(function.on_reals()?).collect())
        }
        Data::String(strings) => {
            let constant = |column: &Column| match column {
                Column::Constant(value) => Some(value.clone()),
                _ => None,
            };
            let others: Vec<_> = others.iter().map(constant).collect::<Option<_>>()?;
            let f = function.on_texts(&others)?;
            Data::String(text_kernels::map(strings, |text| f(text, &others))?)
        }
        _ => return None,
    };
    Some(Array { data, valid: array.valid.clone() }.into())
}

fn compare<T: Copy + PartialOrd>(op: BinaryOp, left: Side<T>, right: Side<T>) -> Vec<bool> {
    match op {
        BinaryOp::Equal => zip(left, right, |a, b| a == b),
        BinaryOp::NotEqual => zip(left, right, |a, b| a != b),
        BinaryOp::Less => zip(left, right, |a, b| a < b),
        BinaryOp::LessOrEqual => zip(left, right, |a, b| a <= b),
        BinaryOp::Greater => zip(left, right, |a, b| a > b),
        _ => zip(left, right, |a, b| a >= b),
    }
}

fn holds(op: BinaryOp, ordering: Option<Ordering>) -> bool {
    ordering.map_or(op == BinaryOp::NotEqual, |ordering| match op {
        BinaryOp::Equal => ordering.is_eq(),
        BinaryOp::NotEqual => ordering.is_ne(),
        BinaryOp::Less => ordering.is_lt(),
        BinaryOp::LessOrEqual => ordering.is_le(),
        BinaryOp::Greater => ordering.is_gt(),
        _ => ordering.is_ge(),
    })
}

fn comparison(op: BinaryOp, left: Operand, right: Operand, len: usize) -> Option<Vec<bool>> {
    use Operand::*;
    let mixed = functions::compare_int_float;
    Some(match (left, right) {
        (Int(a), Int(b)) | (Date(a), Date(b)) | (Instant(a), Instant(b)) => compare(op, a, b),
        (Float(a), Float(b)) => compare(op, a, b),
        (Int(a), Float(b)) => zip(a, b, |a, b| holds(op, mixed(a, b))),
        (Float(a), Int(b)) => zip(a, b, |a, b| holds(op, mixed(b, a).map(Ordering::reverse))),
        (Strings(a), Text(b)) => text_kernels::test(a, |a| holds(op, Some(a.cmp(b)))),
        (Text(a), Strings(b)) => text_kernels::test(b, |b| holds(op, Some(a.cmp(b)))),
        (Strings(a), Strings(b)) => {
            (0..len).map(|row| holds(op, Some(a.get(row).cmp(b.get(row))))).collect()
        }
        _ => return None,
    })
}

fn search(op: BinaryOp, left: Operand, right: Operand) -> Option<Vec<bool>> {
    let (Operand::Strings(strings), Operand::Text(part)) = (left, right) else { return None };
    Some(match op {
        BinaryOp::StartsWith => text_kernels::test(strings, |text| text.starts_with(part)),
        BinaryOp::EndsWith => text_kernels::test(strings, |text| text.ends_with(part)),
        BinaryOp::Contains => {
            let finder = Finder::new(part);
            text_kernels::test(strings, |text| finder.find(text.as_bytes()).is_some())
        }
        _ => functions::with_regex(part, |regex| {
            text_kernels::test(strings, |text| regex.is_match(text))
        })
        .ok()?,
    })
}

fn arithmetic(
    op: BinaryOp,
    left: Operand,
    right: Operand,
    valid: Option<&[bool]>,
    len: usize,
) -> Result<Option<Data>> {
    use Operand::{Float, Int, Strings, Text};
    use text_kernels::concatenate;
    if op == BinaryOp::Add
        && let Some(joined) = match (&left, &right) {
            (Strings(a), Strings(b)) => concatenate(|row| a.get(row), |row| b.get(row), len),
            (Strings(a), Text(b)) => concatenate(|row| a.get(row), |_| b, len),
            (Text(a), Strings(b)) => concatenate(|_| a, |row| b.get(row), len),
            _ => None,
        }
    {
        return Ok(Some(Data::String(joined)));
    }
    Ok(Some(match (left, right) {
        (Int(a), Int(b)) => {
            let mut results = vec![0; len];
            for row in (0..len).filter(|&row| valid.is_none_or(|valid| valid[row])) {
                results[row] = integer_arithmetic(op, a.get(row), b.get(row))?;
            }
            Data::Int(results)
        }
        (Float(a), Float(b)) => Data::Float(zip(a, b, |a, b| float_arithmetic(op, a, b))),
        (Int(a), Float(b)) => Data::Float(zip(a, b, |a, b| float_arithmetic(op, a as f64, b))),
        (Float(a), Int(b)) => Data::Float(zip(a, b, |a, b| float_arithmetic(op, a, b as f64))),
        _ => return Ok(None),
    }))
}

/// Whether each row has the same node or edge on both sides. At least one must be no constant.
fn same_elements(left: &Column, right: &Column, len: usize) -> Option<Vec<bool>> {
    fn side(column: &Column) -> Option<(super::Owner, Side<'_, u32>)> {
        match column {
            Column::Elements(owner, rows) => Some((*owner, Side::Each(rows))),
            Column::Constant(value) => super::Owner::of(value).map(|(o, row)| (o, Side::All(row))),
            Column::Array(_) | Column::Maps(_) => None,
        }
    }
    let (left, right) = (side(left)?, side(right)?);
    Some(if left.0 == right.0 {
        compare(BinaryOp::Equal, left.1, right.1)
    } else {
        vec![false; len]
    })
}

/// Whether two edges or lists of edges have none in common.
pub fn disjoint(args: &[Column], len: usize) -> Result<Column> {
    if !args.iter().all(|column| matches!(column, Column::Constant(_)))
        && let Some(mut same) = same_elements(&args[0], &args[1], len)
    {
        same.iter_mut().for_each(|same| *same = !*same);
        return Ok(Data::Bool(same).into());
    }
    fn edges(value: &Value) -> &[Value] {
        if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
    }
    map_rows(args, len, |v| Ok(edges(&v[0]).iter().all(|e| !edges(&v[1]).contains(e)).into()))
}

/// `IS NULL`, or with `wanted` false `IS NOT NULL`.
pub fn is_null(column: &Column, wanted: bool, len: usize) -> Column {
    if column.has_no_nulls() || matches!(column, Column::Constant(_)) {
        return Column::Constant((column.is_null(0) == wanted).into());
    }
    Data::Bool((0..len).map(|row| column.is_null(row) == wanted).collect()).into()
}

fn flags(column: &Column) -> Option<(&[bool], Option<&[bool]>)> {
    let Column::Array(array) = column else { return None };
    let Data::Bool(flags) = &array.data else { return None };
    Some((flags, array.valid.as_deref()))
}

/// `NOT`, for an array of booleans.
pub fn not(column: &Column) -> Option<Column> {
    let data = Data::Bool(flags(column)?.0.iter().map(|flag| !flag).collect());
    Some(Array { data, valid: validity(column).cloned() }.into())
}

pub fn truths(column: &Column, len: usize) -> Result<Vec<Option<bool>>> {
    match flags(column) {
        Some((flags, None)) => Ok(flags.iter().copied().map(Some).collect()),
        _ => (0..len).map(|row| functions::truth(&column.get(row))).collect(),
    }
}

pub fn from_truths(truths: Vec<Option<bool>>) -> Column {
    if let [truth] = truths[..] {
        return Column::Constant(truth.into());
    }
    let valid = truths.contains(&None).then(|| truths.iter().map(Option::is_some).collect());
    Array { data: Data::Bool(truths.iter().map(|t| *t == Some(true)).collect()), valid }.into()
}

/// The rows that are true; `None` may stand for all of them.
pub fn selection(column: &Column, len: usize) -> Result<Option<Vec<u32>>> {
    // Writes every row and advances past the true ones, since a branch here would often mispredict.
    fn positions(flags: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
        let (mut rows, mut count) = (vec![0; flags.len()], 0);
        for (row, flag) in flags.enumerate() {
            rows[count] = row as u32;
            count += usize::from(flag);
        }
        rows.truncate(count);
        rows
    }
    Ok(match (column, flags(column)) {
        (Column::Constant(value), _) => (functions::truth(value)? != Some(true)).then(Vec::new),
        (_, Some((flags, None))) if !flags.contains(&false) => None,
        (_, Some((flags, None))) => Some(positions(flags.iter().copied())),
        (_, Some((flags, Some(valid)))) => {
            Some(positions(flags.iter().zip(valid).map(|(f, v)| f & v)))
        }
        _ => Some(positions(truths(column, len)?.into_iter().map(|truth| truth == Some(true)))),
    })
}
