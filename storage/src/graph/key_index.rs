//! From a key to its row. Keys never change, so an entry goes out of date only by a deletion.

use imbl::OrdMap;
use rkyv::{Archive, Deserialize, Serialize};

use super::row_set::RowSet;
use super::{Column, Key};
use crate::array::{Array, Data};
use crate::error::{Error, Result, show};
use crate::format::{Extent, Piece, Run, RunWriter, Stack};
use crate::ids::NO_ROW;

/// Integer keys that fill at least one part in this many of their range are not hashed.
const DIRECT_SPARSITY: u64 = 4;
/// A hashed slot: the fingerprint, then the row.
const SLOT: usize = 12;

/// The keys of the rows from `first_row` up to those of the next run.
#[derive(Clone, Archive, Serialize, Deserialize)]
pub(super) struct KeyRun {
    first_row: u32,
    slots: Extent,
    /// If set, slot `key - least` is that key's row. Otherwise the slots are a linearly probed
    /// hash table, in which a number is its own fingerprint. An empty slot has [`NO_ROW`].
    least: Option<i64>,
}

/// This and [`fingerprint`] are part of the file format.
fn mix(bits: u64) -> u64 {
    let product = u128::from(bits ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

fn fingerprint(text: &str) -> i64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let last = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let words = words.iter().map(|&word| u64::from_le_bytes(word)).chain([last]);
    words.fold(mix(text.len() as u64), |hash, word| mix(hash ^ word)) as i64
}

/// The slots to try for a fingerprint, without end.
fn probes(fingerprint: i64, slots: usize) -> impl Iterator<Item = usize> {
    let home = ((u128::from(mix(mix(fingerprint as u64))) * slots as u128) >> 64) as usize;
    std::iter::successors(Some(home), move |slot| Some(if slot + 1 < slots { slot + 1 } else { 0 }))
}

impl KeyRun {
    /// Indexes the keys of ascending rows. A null or repeated key is an [`Error::Row`].
    fn build(table: &str, rows: &[u32], keys: &Array) -> Result<Run<Self>> {
        let (prints, valid, texts) = match &keys.data {
            Data::String(texts) => {
                let prints = (0..rows.len()).map(|index| fingerprint(texts.get(index)));
                (prints.collect(), keys.valid.clone(), Some(texts))
            }
            _ => {
                let (numbers, valid) = Key::numbers(keys.clone());
                (numbers, valid, None)
            }
        };
        if let Some(index) = valid.and_then(|valid| valid.iter().position(|valid| !valid)) {
            return Err(missing_key(table).in_row(index));
        }
        let least = prints.iter().copied().min().unwrap_or(0);
        let spread = prints.iter().copied().max().unwrap_or(0).abs_diff(least);
        let is_direct = texts.is_none() && spread < DIRECT_SPARSITY * rows.len() as u64;

        let len = if is_direct { spread as usize + 1 } else { rows.len() * 3 / 2 + 1 };
        let mut slots = vec![NO_ROW; len];
        for (index, &print) in prints.iter().enumerate() {
            let repeats = |other: usize| {
                prints[other] == print && texts.is_none_or(|all| all.get(other) == all.get(index))
            };
            let stops = |&slot: &usize| slots[slot] == NO_ROW || repeats(slots[slot] as usize);
            let slot = match is_direct {
                true => Some(print.abs_diff(least) as usize),
                false => probes(print, len).find(stops),
            };
            match slot.filter(|&slot| slots[slot] == NO_ROW) {
                Some(slot) => slots[slot] = index as u32,
                None => return Err(repeated_key(table, &keys.get(index)).in_row(index)),
            }
        }
        let mut writer = RunWriter::default();
        let slots = writer.write(|bytes| {
            for index in slots.into_iter().map(|index| index as usize) {
                if !is_direct {
                    bytes.extend(prints.get(index).unwrap_or(&0).to_le_bytes());
                }
                bytes.extend(rows.get(index).unwrap_or(&NO_ROW).to_le_bytes());
            }
        });
        Ok(writer.finish(Self { first_row: rows[0], slots, least: is_direct.then_some(least) }))
    }

    /// The row with this fingerprint that `accepts` agrees to.
    #[inline]
    fn find(
        &self,
        piece: &Piece,
        print: i64,
        accepts: impl Fn(u32) -> Result<bool>,
    ) -> Result<Option<u32>> {
        let (offset, len) = (self.slots.offset as usize, self.slots.len as usize);
        if let Some(least) = self.least {
            if print < least || print.abs_diff(least) >= len as u64 / 4 {
                return Ok(None);
            }
            let row = u32::from_le_bytes(piece.array(offset + 4 * (print - least) as usize)?);
            return Ok((row != NO_ROW && accepts(row)?).then_some(row));
        }
        for slot in probes(print, len / SLOT) {
            let [found @ .., a, b, c, d] = piece.array::<SLOT>(offset + slot * SLOT)?;
            let row = u32::from_le_bytes([a, b, c, d]);
            if row == NO_ROW {
                break;
            }
            if i64::from_le_bytes(found) == print && accepts(row)? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }
}

pub(crate) fn missing_key(table: &str) -> Error {
    Error::Constraint(format!("a node of `{table}` needs its key, which cannot be null or NaN"))
}

pub(crate) fn repeated_key(table: &str, key: &crate::Value) -> Error {
    Error::Constraint(format!("`{table}` already has a node with the key {}", show(key)))
}

#[derive(Clone, Default)]
pub(super) struct KeyIndex {
    pub runs: Stack<KeyRun>,
    /// The live rows that no run has yet.
    pub recent: OrdMap<Key, u32>,
}

impl KeyIndex {
    #[inline]
    fn find_sealed(
        &self,
        print: i64,
        accepts: impl Fn(u32) -> Result<bool> + Copy,
    ) -> Result<Option<u32>> {
        for Run { piece, layout } in self.runs.iter() {
            if let Some(row) = layout.find(piece, print, accepts)? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn find_number(&self, number: i64, deleted: &RowSet) -> Result<Option<u32>> {
        match self.find_sealed(number, |row| Ok(!deleted.contains(row)))? {
            None => Ok(self.recent.get(&Key::Number(number)).copied()),
            found => Ok(found),
        }
    }

    pub fn find_text(&self, text: &str, column: &Column, deleted: &RowSet) -> Result<Option<u32>> {
        let accepts = |row| Ok(!deleted.contains(row) && column.sealed_text(row)? == Some(text));
        match self.find_sealed(fingerprint(text), accepts)? {
            None if !self.recent.is_empty() => {
                Ok(self.recent.get(&Key::Text(text.into())).copied())
            }
            found => Ok(found),
        }
    }

    /// The first row of the runs from `first` on.
    pub fn first_row(&self, first: usize) -> u32 {
        self.runs[first].layout.first_row
    }

    /// Replaces the runs from `first` on with one for these ascending rows.
    pub fn rewrite_from(
        &mut self,
        first: usize,
        table: &str,
        rows: &[u32],
        column: &Column,
    ) -> Result<()> {
        let build = || KeyRun::build(table, rows, &column.gather(rows)?);
        self.runs.replace_from(first, (!rows.is_empty()).then(build).transpose()?);
        Ok(())
    }
}
