//! The running sums of attributes: of all nodes, and of each community that is not small.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::table::{Paged, Table};
use super::{Attributes, NONE, Slot};
use crate::Result;
use crate::modularity::{Attributed, AttributedSums};

/// A smaller community's sums are added up when needed, since they would cost it a page.
pub(super) const STORED_FROM: u64 = 16;
/// Where the sums of all nodes are kept.
pub(super) const EVERYBODY: Slot = NONE;

/// The count, Σx and Σ‖x‖² of some nodes' attributes.
#[derive(Clone, Default)]
pub(super) struct Moments {
    pub count: f64,
    pub squares: f64,
    vector: BTreeMap<u32, f64>,
}

impl Moments {
    /// Takes in a node if `sign` is 1, and takes it out if -1.
    pub fn add(&mut self, row: impl IntoIterator<Item = (u32, f32)>, sign: f64) {
        self.count += sign;
        for (column, value) in row {
            *self.vector.entry(column).or_default() += sign * f64::from(value);
            self.squares += sign * f64::from(value).powi(2);
        }
        if self.count == 0.0 {
            *self = Self::default();
        }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (u32, f64)> {
        self.vector.iter().map(|(&column, &value)| (column, value))
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Summary {
    count: f64,
    squares: f64,
    entries: u32,
    is_stored: u32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    column: u64,
    value: f64,
}

pub(super) struct Inertia {
    summaries: Table<Summary>,
    entries: Table<Entry>,
    /// The stored moments that have been read, and those of them to write back.
    pub moments: HashMap<Slot, Moments>,
    changed: BTreeSet<Slot>,
    /// These follow from the moments, and the centred sums also from the mean of all nodes.
    pub objective: Option<Attributed>,
    pub centred: HashMap<Slot, AttributedSums>,
}

impl Inertia {
    pub fn new(summaries: Table<Summary>, entries: Table<Entry>) -> Self {
        let (moments, changed, centred) = Default::default();
        Self { summaries, entries, moments, changed, objective: None, centred }
    }

    pub fn dirty_count(&self) -> usize {
        self.summaries.dirty_count() + self.entries.dirty_count()
    }

    pub fn stored(&mut self, slot: Slot) -> Result<Option<&mut Moments>> {
        if !self.moments.contains_key(&slot) {
            let Summary { count, squares, entries, is_stored } = self.summaries.get(slot)?;
            if is_stored == 0 {
                return Ok(None);
            }
            let read = |at| {
                let Entry { column, value } = self.entries.get(place(slot, at))?;
                Ok((column as u32, value))
            };
            let vector = (0..entries).map(read).collect::<Result<_>>()?;
            self.moments.insert(slot, Moments { count, squares, vector });
        }
        Ok(self.moments.get_mut(&slot))
    }

    pub fn store(&mut self, slot: Slot, moments: Moments) {
        self.outdate(slot);
        self.moments.insert(slot, moments);
        self.changed.insert(slot);
    }

    /// Counts a node in or out of a community, or of [`EVERYBODY`].
    pub fn add(&mut self, slot: Slot, row: &Attributes, sign: f64) -> Result<()> {
        self.outdate(slot);
        if let Some(moments) = self.stored(slot)? {
            moments.add(row.iter().copied(), sign);
            self.changed.insert(slot);
        }
        Ok(())
    }

    pub fn outdate(&mut self, slot: Slot) {
        if slot == EVERYBODY {
            self.objective = None;
            self.centred = HashMap::default();
        }
        self.centred.remove(&slot);
    }

    pub fn forget(&mut self, slot: Slot) -> Result<()> {
        self.outdate(slot);
        self.moments.remove(&slot);
        self.changed.remove(&slot);
        if self.summaries.get(slot)?.is_stored != 0 {
            self.summarise(slot, Summary::default())?;
        }
        Ok(())
    }

    pub fn write_back(&mut self) -> Result<()> {
        while let Some(slot) = self.changed.pop_first() {
            let moments = &self.moments[&slot];
            for (at, (column, value)) in (0..).zip(moments.entries()) {
                *self.entries.edit(place(slot, at))? = Entry { column: column.into(), value };
            }
            let (count, squares) = (moments.count, moments.squares);
            let entries = moments.vector.len() as u32;
            self.summarise(slot, Summary { count, squares, entries, is_stored: 1 })?;
        }
        Ok(())
    }

    /// Replaces a summary, and clears the entries that it no longer counts.
    fn summarise(&mut self, slot: Slot, summary: Summary) -> Result<()> {
        let former = std::mem::replace(self.summaries.edit(slot)?, summary);
        for at in summary.entries..former.entries {
            *self.entries.edit(place(slot, at))? = Entry::default();
        }
        Ok(())
    }
}

fn place(slot: Slot, entry: u32) -> u64 {
    u64::from(slot) << 32 | u64::from(entry)
}

impl Paged for Inertia {
    fn begin(&mut self) {
        self.summaries.begin();
        self.entries.begin();
    }

    fn undo(&mut self) {
        self.summaries.undo();
        self.entries.undo();
        self.moments.clear();
        self.changed.clear();
        self.outdate(EVERYBODY);
    }

    fn take_dirty(&mut self, pages: &mut Vec<(u64, Option<Vec<u8>>)>) {
        self.summaries.take_dirty(pages);
        self.entries.take_dirty(pages);
    }
}
