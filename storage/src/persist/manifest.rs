//! The manifest: the catalog, and where every run lies. Replacing it is what makes a checkpoint.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;

use rkyv::{Archive, Deserialize, Serialize};

use super::disk::{Disk, InFile};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::format::{Checksums, Piece, Segment, from_archive, to_archive};
use crate::graph::{Counters, Part, State};

pub(super) const MANIFEST: &str = "manifest";
pub(super) const NEW_MANIFEST: &str = "manifest.new";
const SEGMENT_PREFIX: &str = "segment-";
const MAGIC: &[u8; 8] = b"BALLROOM";
const FORMAT_VERSION: u32 = 1;
/// The magic, the version, the checksum of all that follows, and the generation.
const HEADER: usize = 24;
/// The runs of a smaller segment move to the next one, which keeps the files few.
const SMALLEST_SEGMENT: usize = 1 << 16;

#[derive(Clone, Copy, Archive, Serialize, Deserialize)]
struct Place {
    segment: u64,
    start: u64,
    len: u64,
}

#[derive(Archive, Serialize, Deserialize)]
struct Contents {
    commit_number: u64,
    commit_time: i64,
    catalog: Catalog,
    counters: Vec<Counters>,
    /// Each segment's id and length.
    segments: Vec<(u64, u64)>,
    parts: Vec<(Part, Vec<Place>)>,
}

pub(super) struct Manifest {
    /// Counts checkpoints. It names the checkpoint's segment and seeds the log's checksums.
    pub generation: u64,
    contents: Contents,
}

fn segment_name(id: u64) -> String {
    format!("{SEGMENT_PREFIX}{id:08}")
}

pub(super) fn segment_id(name: &str) -> Option<u64> {
    name.strip_prefix(SEGMENT_PREFIX)?.parse().ok()
}

/// The generation of the manifest that is in place, unverified.
pub(super) fn peek_generation(disk: &dyn Disk) -> Result<Option<u64>> {
    let bytes = disk.read(MANIFEST, HEADER as u64 - 8, 8).in_file(disk, MANIFEST)?;
    Ok(bytes.try_into().ok().map(u64::from_le_bytes))
}

impl Manifest {
    /// `None` if there is no such file.
    pub fn read(disk: &dyn Disk) -> Result<Option<Self>> {
        let bytes = match disk.read(MANIFEST, 0, u64::MAX) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                return Err(not_ours(disk, "it is a file, and a database is a folder"));
            }
            read => read.in_file(disk, MANIFEST)?,
        };
        let damaged = |detail| Error::corrupt(&disk.path(MANIFEST), detail);
        if bytes.len() < HEADER || !bytes.starts_with(MAGIC) {
            return Err(damaged("it is not a Ballroom manifest"));
        }
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| bytes[at + byte]));
        if word(8) != FORMAT_VERSION {
            let detail = format!(
                "its manifest is in format {}, and this version of Ballroom reads format \
                 {FORMAT_VERSION}",
                word(8)
            );
            return Err(not_ours(disk, &detail));
        }
        if word(12) != crc32fast::hash(&bytes[16..]) {
            return Err(damaged("it fails its checksum"));
        }
        let contents = from_archive(&bytes[HEADER..]).ok_or_else(|| damaged("it is unreadable"))?;
        Ok(Some(Self { generation: u64::from(word(16)) | u64::from(word(20)) << 32, contents }))
    }

    /// Writes the file that [`Self::install`] puts in place.
    pub fn stage(&self, disk: &dyn Disk) -> Result<()> {
        let body = [&self.generation.to_le_bytes()[..], &to_archive(&self.contents)].concat();
        let (version, checksum) = (FORMAT_VERSION.to_le_bytes(), crc32fast::hash(&body));
        let bytes = [MAGIC, &version[..], &checksum.to_le_bytes(), &body].concat();
        let write = || {
            let mut file = disk.open(NEW_MANIFEST, true)?;
            file.write_at(0, &bytes)?;
            file.sync()?;
            // The manifest must not outlast the name of its segment.
            disk.sync_folder()
        };
        write().in_file(disk, NEW_MANIFEST)
    }

    pub fn install(disk: &dyn Disk) -> Result<()> {
        let rename = disk.rename(NEW_MANIFEST, MANIFEST);
        rename.and_then(|()| disk.sync_folder()).in_file(disk, MANIFEST)
    }

    /// Maps the segments and gives the state at the checkpoint.
    pub fn load(&self, disk: &dyn Disk) -> Result<State> {
        let Contents { commit_number, commit_time, catalog, counters, .. } = &self.contents;
        let mut segments = BTreeMap::new();
        for &(id, len) in &self.contents.segments {
            segments.insert(id, map_segment(disk, id, len as usize)?);
        }
        let mut state = State::new(catalog.clone())?;
        (state.commit_number, state.commit_time) = (*commit_number, *commit_time);
        state.restore(counters, self.contents.parts.iter().map(|(part, _)| part))?;
        self.attach(&mut state, &segments, |_| true)?;
        Ok(state)
    }

    /// Points each part that has a `wanted` run at the places that this manifest gives it.
    fn attach(
        &self,
        state: &mut State,
        segments: &BTreeMap<u64, Arc<Segment>>,
        wanted: impl Fn(&Place) -> bool,
    ) -> Result<()> {
        let parts = self.contents.parts.iter().filter(|(_, places)| places.iter().any(&wanted));
        let parts: BTreeMap<_, _> = parts.map(|(part, places)| (part, places)).collect();
        let piece = |place: &Place| Piece {
            segment: segments[&place.segment].clone(),
            start: place.start as usize,
            len: place.len as usize,
        };
        state.visit(&mut |part, stored| match parts.get(&part) {
            Some(places) => stored.load(places.iter().map(piece).collect()),
            None => Ok(()),
        })
    }

    /// Writes the runs of a sealed state that are in no segment, or in one that is mostly dead,
    /// to a new segment; with `everything`, all its runs. The state then reads them from there.
    pub fn save(
        disk: &dyn Disk,
        state: &mut State,
        generation: u64,
        everything: bool,
    ) -> Result<Self> {
        let mut parts = Vec::new();
        state.visit(&mut |part, stored| {
            parts.push((part, stored.pieces()));
            Ok(())
        })?;
        parts.retain(|(_, pieces)| !pieces.is_empty());
        let mut live_bytes = BTreeMap::new();
        for piece in parts.iter().flat_map(|(_, pieces)| pieces) {
            *live_bytes.entry(piece.segment.id()).or_insert(0) += piece.len;
        }

        let (mut segments, mut moved, mut len) = (BTreeMap::new(), Vec::new(), 0);
        let mut place = |piece: Piece| {
            let live = live_bytes[&piece.segment.id()];
            let stays = !everything && live >= SMALLEST_SEGMENT.max(piece.segment.len() / 2);
            let size = piece.len as u64;
            if let Some(segment) = piece.segment.id().filter(|_| stays) {
                segments.insert(segment, piece.segment);
                return Place { segment, start: piece.start as u64, len: size };
            }
            moved.push(piece);
            len += size;
            Place { segment: generation, start: len - size, len: size }
        };
        let parts = parts
            .into_iter()
            .map(|(part, pieces)| (part, pieces.into_iter().map(&mut place).collect()))
            .collect();
        if !moved.is_empty() {
            write_segment(disk, generation, &moved)?;
            segments.insert(generation, map_segment(disk, generation, len as usize)?);
        }
        let contents = Contents {
            commit_number: state.commit_number,
            commit_time: state.commit_time,
            catalog: Catalog::clone(&state.catalog),
            counters: state.counters(),
            segments: segments.iter().map(|(&id, segment)| (id, segment.len() as u64)).collect(),
            parts,
        };
        let manifest = Self { generation, contents };
        manifest.attach(state, &segments, |place| place.segment == generation)?;
        Ok(manifest)
    }

    /// Removes the segments that it does not list. What cannot be removed now is tried again by
    /// the next checkpoint.
    pub fn remove_unlisted(&self, disk: &dyn Disk) {
        let is_unlisted = |id| self.contents.segments.iter().all(|&(listed, _)| listed != id);
        for name in disk.list().unwrap_or_default() {
            if segment_id(&name).is_some_and(is_unlisted) {
                let _ = disk.remove(&name);
            }
        }
    }
}

/// Gives back the space of a checkpoint that was never installed.
pub(super) fn discard(disk: &dyn Disk, generation: u64) {
    let _ = disk.remove(&segment_name(generation));
    let _ = disk.remove(NEW_MANIFEST);
}

pub(super) fn not_ours(disk: &dyn Disk, detail: &str) -> Error {
    Error::Format { path: disk.folder().to_owned(), detail: detail.to_owned() }
}

fn map_segment(disk: &dyn Disk, id: u64, len: usize) -> Result<Arc<Segment>> {
    let name = segment_name(id);
    Segment::open(id, disk.path(&name), disk.map(&name).in_file(disk, &name)?, len).map(Arc::new)
}

fn write_segment(disk: &dyn Disk, id: u64, pieces: &[Piece]) -> Result<()> {
    let name = segment_name(id);
    let mut file = disk.open(&name, true).in_file(disk, &name)?;
    let (mut checksums, mut offset) = (Checksums::new(id), 0);
    for piece in pieces {
        let bytes = piece.bytes(0, piece.len)?;
        checksums.update(bytes);
        file.write_at(offset, bytes).in_file(disk, &name)?;
        offset += bytes.len() as u64;
    }
    file.write_at(offset, &checksums.finish()).and_then(|()| file.sync()).in_file(disk, &name)
}
