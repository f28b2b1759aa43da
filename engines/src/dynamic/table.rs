//! An endless array of plain records, in pages that are read when first needed.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytemuck::Pod;
use foldhash::HashMap;

use super::Pages;
use crate::{Error, Result};

/// Leaves the store room for a checksum within 4 KB.
const PAGE_BYTES: usize = 4000;
/// The low bits of a page's key name its table.
const TABLE_BITS: u32 = 3;
/// A page that one update edits more often is kept whole for undoing, which bounds the journal.
const MOST_EDITS_KEPT: u32 = 32;

pub(super) fn damaged() -> Error {
    Error::Input("the working state of the communities is damaged".into())
}

struct Page<R> {
    records: Box<[R]>,
    is_dirty: bool,
    /// Whether it was all zeros when it was read or last taken.
    is_blank: bool,
    /// The last update that edited it, and how often.
    update: u64,
    edits: u32,
}

/// Every record is all zeros at first, and a page of such records is not stored.
pub(super) struct Table<R> {
    name: u64,
    store: Option<Arc<dyn Pages>>,
    pages: HashMap<u64, Page<R>>,
    journal: Journal<R>,
}

struct Journal<R> {
    dirty: Vec<u64>,
    update: u64,
    records: Vec<(u64, R)>,
    pages: Vec<(u64, Box<[R]>)>,
}

impl<R> Journal<R> {
    fn mark_dirty(&mut self, number: u64, page: &mut Page<R>) {
        if !std::mem::replace(&mut page.is_dirty, true) {
            self.dirty.push(number);
        }
    }
}

impl<R: Pod> Table<R> {
    const PER_PAGE: u64 = (PAGE_BYTES / size_of::<R>()) as u64;

    pub fn new(name: u64, store: &Option<Arc<dyn Pages>>) -> Self {
        let journal = Journal { dirty: vec![], update: 0, records: vec![], pages: vec![] };
        Self { name, store: store.clone(), pages: HashMap::default(), journal }
    }

    #[inline]
    pub fn get(&mut self, index: impl Into<u64>) -> Result<R> {
        let (number, at) = Self::locate(index.into());
        match self.pages.get(&number) {
            Some(page) => Ok(page.records[at]),
            None => Ok(self.page(number)?.0.records[at]),
        }
    }

    #[inline]
    pub fn edit(&mut self, index: impl Into<u64>) -> Result<&mut R> {
        let index = index.into();
        let (number, at) = Self::locate(index);
        let (page, journal) = self.page(number)?;
        journal.mark_dirty(number, page);
        if std::mem::replace(&mut page.update, journal.update) != journal.update {
            page.edits = 0;
        }
        page.edits = page.edits.saturating_add(1);
        if page.edits < MOST_EDITS_KEPT {
            journal.records.push((index, page.records[at]));
        } else if page.edits == MOST_EDITS_KEPT {
            journal.pages.push((number, page.records.clone()));
        }
        Ok(&mut page.records[at])
    }

    pub fn dirty_count(&self) -> usize {
        self.journal.dirty.len()
    }

    #[inline]
    fn locate(index: u64) -> (u64, usize) {
        (index / Self::PER_PAGE, (index % Self::PER_PAGE) as usize)
    }

    #[inline]
    fn page(&mut self, number: u64) -> Result<(&mut Page<R>, &mut Journal<R>)> {
        let page = match self.pages.entry(number) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Self::load(self.store.as_deref(), number << TABLE_BITS | self.name)?)
            }
        };
        Ok((page, &mut self.journal))
    }

    #[cold]
    fn load(store: Option<&dyn Pages>, key: u64) -> Result<Page<R>> {
        let mut records = vec![R::zeroed(); Self::PER_PAGE as usize].into_boxed_slice();
        let stored = store.map_or(Ok(None), |store| store.read(key))?;
        if let Some(bytes) = &stored {
            let room = bytemuck::cast_slice_mut(&mut records).get_mut(..bytes.len());
            room.ok_or_else(damaged)?.copy_from_slice(bytes);
        }
        Ok(Page { records, is_dirty: false, is_blank: stored.is_none(), update: 0, edits: 0 })
    }
}

/// What is done to all tables alike.
pub(super) trait Paged {
    /// Starts an update, so that the one before can no longer be undone.
    fn begin(&mut self);

    fn undo(&mut self);

    /// Appends the changed pages, without the zeros that they end in.
    fn take_dirty(&mut self, pages: &mut Vec<(u64, Option<Vec<u8>>)>);
}

impl<R: Pod> Paged for Table<R> {
    fn begin(&mut self) {
        const ROOM_KEPT: usize = 1 << 13;
        self.journal.update += 1;
        self.journal.records.clear();
        self.journal.records.shrink_to(ROOM_KEPT);
        self.journal.pages.clear();
    }

    fn undo(&mut self) {
        const CACHED: &str = "an edited page stays in memory";
        // A page's copy is younger than its single records.
        while let Some((number, records)) = self.journal.pages.pop() {
            let page = self.pages.get_mut(&number).expect(CACHED);
            page.records = records;
            self.journal.mark_dirty(number, page);
        }
        while let Some((index, record)) = self.journal.records.pop() {
            let (number, at) = Self::locate(index);
            let page = self.pages.get_mut(&number).expect(CACHED);
            page.records[at] = record;
            self.journal.mark_dirty(number, page);
        }
    }

    fn take_dirty(&mut self, pages: &mut Vec<(u64, Option<Vec<u8>>)>) {
        // Nodes' numbers are never reused, so the pages of those that are gone would pile up.
        self.pages.retain(|_, page| page.is_dirty || !page.is_blank);
        for number in std::mem::take(&mut self.journal.dirty) {
            let page = self.pages.get_mut(&number).expect("a dirty page stays in memory");
            let bytes: &[u8] = bytemuck::cast_slice(&page.records);
            let last = bytes.iter().rposition(|&byte| byte != 0);
            (page.is_dirty, page.is_blank) = (false, last.is_none());
            pages.push((number << TABLE_BITS | self.name, last.map(|at| bytes[..=at].to_vec())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_of_cleared_records_leave_memory() {
        const LIVE: u64 = 2_000;
        let mut table = Table::<u64>::new(0, &None);
        for index in 0..100 * LIVE {
            table.begin();
            *table.edit(index).unwrap() = index + 1;
            if let Some(oldest) = index.checked_sub(LIVE) {
                assert_eq!(std::mem::take(table.edit(oldest).unwrap()), oldest + 1);
            }
            if index % 700 == 0 {
                table.take_dirty(&mut Vec::new());
            }
            assert!(table.pages.len() < 10);
        }
    }
}
