//! An [`Array`] inside a run.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use rkyv::{Archive, Deserialize, Serialize};

use super::{Packed, Piece, RunWriter, codec};
use crate::array::{Array, Data, Dictionary, Strings};
use crate::error::Result;
use crate::time::{micros_to_date, micros_to_timestamp};
use crate::types::ColumnType;
use crate::value::Value;

/// The most entries that a dictionary kept in memory, and shared by batches, may have.
const SHARED_DICTIONARY_LIMIT: usize = 1 << 16;

#[derive(Clone, Archive, Serialize, Deserialize)]
pub(crate) struct Encoded {
    /// 0 for a null, if there is any.
    valid: Option<Packed>,
    body: Body,
}

#[derive(Clone, Archive, Serialize, Deserialize)]
enum Body {
    Bool(Packed),
    Int(Packed),
    /// The bits of each number.
    Float(Packed),
    Date(Packed),
    Timestamp(Packed),
    String {
        /// Each row's entry, unless all rows differ.
        codes: Option<Packed>,
        entries: Slices,
        #[rkyv(with = rkyv::with::Skip)]
        shared: OnceLock<Arc<Dictionary>>,
    },
    /// A row is `dim` numbers or, where that is shorter, an (index, number) pair per non-zero.
    Vector {
        dim: u32,
        rows: Slices,
    },
    Values(Slices),
}

/// Byte strings laid end to end.
#[derive(Clone, Copy, Archive, Serialize, Deserialize)]
struct Slices {
    /// Where each begins in the run, and then where the last ends.
    offsets: Packed,
}

struct SlicesWriter<'a> {
    writer: &'a mut RunWriter,
    offsets: Vec<i64>,
}

impl<'a> SlicesWriter<'a> {
    fn new(writer: &'a mut RunWriter) -> Self {
        Self { offsets: vec![writer.bytes.len() as i64], writer }
    }

    fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.writer.bytes);
        self.offsets.push(self.writer.bytes.len() as i64);
    }

    fn finish(self) -> Slices {
        Slices { offsets: Packed::write(self.writer, &self.offsets, |offset| offset) }
    }
}

impl Slices {
    fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    fn get<'a>(&self, piece: &'a Piece, index: usize) -> Result<&'a [u8]> {
        let span = self.offsets.span(piece, index)?;
        piece.bytes(span.start, span.len())
    }

    fn text<'a>(&self, piece: &'a Piece, index: usize) -> Result<&'a str> {
        str::from_utf8(self.get(piece, index)?).map_err(|_| piece.damaged("a string is not UTF-8"))
    }

    fn value(&self, piece: &Piece, index: usize) -> Result<Value> {
        let value = codec::Reader(self.get(piece, index)?).value();
        value.ok_or_else(|| piece.damaged("a value is unreadable"))
    }

    fn dictionary(&self, piece: &Piece, entries: Positions) -> Result<Arc<Dictionary>> {
        // Entries that lie together are copied together, and all are checked in one pass.
        let mut stretches = Vec::<Range<usize>>::new();
        let (mut ends, mut len) = (Vec::with_capacity(entries.len()), 0);
        for entry in entries.iter() {
            let span = self.offsets.span(piece, entry)?;
            len += span.len();
            ends.push(len);
            match stretches.last_mut() {
                Some(last) if last.end == span.start => last.end = span.end,
                _ => stretches.push(span),
            }
        }
        let mut text = Vec::with_capacity(len);
        for stretch in stretches {
            text.extend_from_slice(piece.bytes(stretch.start, stretch.len())?);
        }
        let dictionary = Dictionary::of_bytes(text, ends).map(Arc::new);
        dictionary.ok_or_else(|| piece.damaged("a string is not UTF-8"))
    }
}

/// The positions to read.
#[derive(Clone, Copy)]
enum Positions<'a> {
    Range(usize, usize),
    Listed(&'a [u32]),
}

impl Positions<'_> {
    fn len(self) -> usize {
        match self {
            Self::Range(start, end) => end - start,
            Self::Listed(positions) => positions.len(),
        }
    }

    fn iter(self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(move |index| match self {
            Self::Range(start, _) => start + index,
            Self::Listed(positions) => positions[index] as usize,
        })
    }

    fn read<T>(self, packed: &Packed, piece: &Piece, convert: impl Fn(i64) -> T) -> Result<Vec<T>> {
        let mut out = Vec::new();
        match self {
            Self::Range(start, end) => packed.scan(piece, start..end, &mut out, convert)?,
            Self::Listed(positions) => packed.gather(piece, positions, &mut out, convert)?,
        }
        Ok(out)
    }
}

impl Encoded {
    /// Writes the rows of consecutive chunks, which a column of this type has accepted.
    pub fn write(
        writer: &mut RunWriter,
        column_type: &ColumnType,
        chunks: impl IntoIterator<Item = Result<Array>>,
    ) -> Result<Self> {
        // Vectors go chunk by chunk: together, sparse ones may be far too large for memory.
        if let ColumnType::Vector(dim) = column_type {
            return Self::write_vectors(writer, *dim, chunks);
        }
        let mut array = Array::new(column_type);
        for chunk in chunks {
            array.append(chunk?);
        }
        if *column_type == ColumnType::Any && matches!(array.data, Data::Values(_)) {
            array = Array::from_values(array.iter().collect());
        }
        let valid = array.valid.as_deref().filter(|valid| valid.contains(&false));
        let body = match &mut array.data {
            Data::Bool(values) => Body::Bool(pack(writer, values, valid, i64::from)),
            Data::Int(values) => Body::Int(pack(writer, values, valid, |value| value)),
            Data::Date(values) => Body::Date(pack(writer, values, valid, |value| value)),
            Data::Timestamp(values) => Body::Timestamp(pack(writer, values, valid, |value| value)),
            Data::Float(values) => {
                Body::Float(pack(writer, values, valid, |value| value.to_bits() as i64))
            }
            Data::String(strings) => write_strings(writer, strings, valid),
            &mut Data::Vector { dim, .. } => {
                return Self::write_vectors(writer, dim as u32, [Ok(array)]);
            }
            Data::Values(values) => {
                let mut slices = SlicesWriter::new(writer);
                for (index, value) in values.iter().enumerate() {
                    let is_valid = valid.is_none_or(|valid| valid[index]);
                    let value = if is_valid { value } else { &Value::Null };
                    slices.push(|bytes| codec::put_value(bytes, value));
                }
                return Ok(Self { valid: None, body: Body::Values(slices.finish()) });
            }
        };
        Ok(Self { valid: valid.map(|valid| Packed::write(writer, valid, i64::from)), body })
    }

    fn write_vectors(
        writer: &mut RunWriter,
        dim: u32,
        chunks: impl IntoIterator<Item = Result<Array>>,
    ) -> Result<Self> {
        let (mut slices, mut valid) = (SlicesWriter::new(writer), Vec::new());
        for chunk in chunks {
            let chunk = chunk?;
            let Data::Vector { values, .. } = &chunk.data else {
                unreachable!("a vector column accepts only vectors")
            };
            for (index, vector) in values.chunks(dim as usize).enumerate() {
                let is_null = chunk.is_null(index);
                valid.push(!is_null);
                slices.push(|bytes| put_vector(bytes, if is_null { &[] } else { vector }));
            }
        }
        let body = Body::Vector { dim, rows: slices.finish() };
        let valid = valid.contains(&false).then(|| Packed::write(writer, &valid, i64::from));
        Ok(Self { valid, body })
    }

    pub fn get(&self, piece: &Piece, position: usize) -> Result<Value> {
        if let Some(valid) = &self.valid
            && valid.get(piece, position)? == 0
        {
            return Ok(Value::Null);
        }
        Ok(match &self.body {
            Body::Bool(values) => Value::Bool(values.get(piece, position)? != 0),
            Body::Int(values) => Value::Int(values.get(piece, position)?),
            Body::Float(bits) => Value::Float(f64::from_bits(bits.get(piece, position)? as u64)),
            Body::Date(values) => Value::Date(micros_to_date(values.get(piece, position)?)),
            Body::Timestamp(values) => micros_to_timestamp(values.get(piece, position)?),
            Body::String { .. } => self.text(piece, position)?.unwrap_or_default().into(),
            Body::Vector { dim, rows } => {
                let mut vector = vec![0.0; *dim as usize];
                read_vector(rows.get(piece, position)?, &mut vector);
                vector.into()
            }
            Body::Values(values) => values.value(piece, position)?,
        })
    }

    /// A row of an array of strings, borrowed.
    pub fn text<'a>(&self, piece: &'a Piece, position: usize) -> Result<Option<&'a str>> {
        let Body::String { codes, entries, .. } = &self.body else { return Ok(None) };
        let code = codes.as_ref().map(|codes| codes.get(piece, position)).transpose()?;
        entries.text(piece, code.map_or(position, |code| code as usize)).map(Some)
    }

    pub fn scan(&self, piece: &Piece, positions: Range<usize>) -> Result<Array> {
        self.read(piece, Positions::Range(positions.start, positions.end))
    }

    pub fn gather(&self, piece: &Piece, positions: &[u32]) -> Result<Array> {
        self.read(piece, Positions::Listed(positions))
    }

    fn read(&self, piece: &Piece, at: Positions) -> Result<Array> {
        let data = match &self.body {
            Body::Bool(values) => Data::Bool(at.read(values, piece, |value| value != 0)?),
            Body::Int(values) => Data::Int(at.read(values, piece, |value| value)?),
            Body::Date(values) => Data::Date(at.read(values, piece, |value| value)?),
            Body::Timestamp(values) => Data::Timestamp(at.read(values, piece, |value| value)?),
            Body::Float(bits) => {
                Data::Float(at.read(bits, piece, |bits| f64::from_bits(bits as u64))?)
            }
            Body::String { codes, entries, shared } => {
                Data::String(read_strings(piece, at, codes.as_ref(), entries, shared)?)
            }
            Body::Vector { dim, rows } => {
                let dim = *dim as usize;
                let mut values = vec![0.0; at.len() * dim];
                // A loop that only copies overlaps its waits for memory.
                let mut stored = Vec::with_capacity(at.len());
                for position in at.iter() {
                    stored.push(rows.get(piece, position)?);
                }
                for (bytes, vector) in stored.into_iter().zip(values.chunks_mut(dim)) {
                    read_vector(bytes, vector);
                }
                Data::Vector { dim, values }
            }
            Body::Values(values) => {
                let values = at.iter().map(|position| values.value(piece, position));
                Data::Values(values.collect::<Result<_>>()?)
            }
        };
        let valid = self.valid.as_ref().map(|valid| at.read(valid, piece, |bit| bit != 0));
        Ok(Array { data, valid: valid.transpose()?.filter(|valid| valid.contains(&false)) })
    }
}

/// A null takes a nearby value, so that it widens no block.
fn pack<T: Copy>(
    writer: &mut RunWriter,
    values: &mut [T],
    valid: Option<&[bool]>,
    to_bits: impl Fn(T) -> i64,
) -> Packed {
    if let Some(valid) = valid {
        let mut nearby = values[valid.iter().position(|&valid| valid).unwrap_or(0)];
        for (value, &valid) in values.iter_mut().zip(valid) {
            if valid { nearby = *value } else { *value = nearby }
        }
    }
    Packed::write(writer, values, to_bits)
}

fn write_strings(writer: &mut RunWriter, strings: &Strings, valid: Option<&[bool]>) -> Body {
    const UNSEEN: u32 = u32::MAX;
    let mut entries = SlicesWriter::new(writer);
    let mut known = HashMap::new();
    let mut recoded = vec![UNSEEN; strings.dictionary.len()];
    let mut intern = |text| {
        let next = known.len() as u32;
        *known.entry(text).or_insert_with(|| {
            entries.push(|bytes| bytes.extend_from_slice(str::as_bytes(text)));
            next
        })
    };
    let mut codes = Vec::with_capacity(strings.codes.len());
    for (index, &code) in strings.codes.iter().enumerate() {
        if valid.is_some_and(|valid| !valid[index]) {
            codes.push(codes.last().copied().unwrap_or_else(|| intern("")));
            continue;
        }
        if recoded[code as usize] == UNSEEN {
            recoded[code as usize] = intern(strings.dictionary.get(code));
        }
        codes.push(recoded[code as usize]);
    }
    let entries = entries.finish();
    let codes = (entries.len() < codes.len()).then(|| Packed::write(writer, &codes, i64::from));
    Body::String { codes, entries, shared: OnceLock::new() }
}

fn read_strings(
    piece: &Piece,
    at: Positions,
    codes: Option<&Packed>,
    entries: &Slices,
    shared: &OnceLock<Arc<Dictionary>>,
) -> Result<Strings> {
    let own_entries = |entries_at: Positions| {
        let dictionary = entries.dictionary(piece, entries_at)?;
        Ok(Strings { codes: (0..at.len() as u32).collect(), dictionary })
    };
    let Some(codes) = codes else { return own_entries(at) };
    let codes = at.read(codes, piece, |code| code as u32)?;
    // A small batch should not make its reader load, copy or walk a large dictionary.
    if entries.len() > SHARED_DICTIONARY_LIMIT.min(16 * codes.len()) {
        return own_entries(Positions::Listed(&codes));
    }
    let dictionary = match shared.get() {
        Some(dictionary) => dictionary,
        None => {
            let loaded = entries.dictionary(piece, Positions::Range(0, entries.len()))?;
            shared.get_or_init(|| loaded)
        }
    };
    Ok(Strings { codes, dictionary: dictionary.clone() })
}

fn put_vector(bytes: &mut Vec<u8>, vector: &[f32]) {
    let is_set = |number: &f32| number.to_bits() != 0;
    if 2 * vector.iter().filter(|number| is_set(number)).count() >= vector.len() {
        return bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
    }
    for (index, number) in (0u32..).zip(vector).filter(|(_, number)| is_set(number)) {
        bytes.extend(index.to_le_bytes());
        bytes.extend(number.to_le_bytes());
    }
}

/// `vector` comes as zeros.
fn read_vector(bytes: &[u8], vector: &mut [f32]) {
    let words = bytes.as_chunks().0;
    if words.len() == vector.len() {
        vector.iter_mut().zip(words).for_each(|(slot, &word)| *slot = f32::from_le_bytes(word));
    } else {
        for &[index, number] in words.as_chunks().0 {
            vector[u32::from_le_bytes(index) as usize] = f32::from_le_bytes(number);
        }
    }
}
