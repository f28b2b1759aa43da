//! Reading a database that another process may be writing, with no lock and no write.

use std::sync::Arc;

use super::disk::Disk;
use super::log::{LOG, Position};
use super::manifest::{Manifest, peek_generation};
use super::writer::no_manifest;
use crate::error::Result;
use crate::graph::State;

/// A log read while it is being written can look damaged, but not this many times running.
const ATTEMPTS: usize = 4;

pub(crate) struct Follower {
    disk: Arc<dyn Disk>,
    position: Position,
}

impl Follower {
    pub fn open(disk: Arc<dyn Disk>) -> Result<(Self, State)> {
        let mut follower = Self { disk, position: Position::default() };
        let state = follower.read(None)?;
        Ok((follower, state))
    }

    /// The latest state, if it is newer than `known`, which is the last that this gave.
    pub fn catch_up(&mut self, known: &State) -> Result<Option<State>> {
        // The log comes first: a checkpoint that hides a commit there has changed the manifest.
        let has_more = self.position.has_more(&*self.disk, known)?;
        if self.position.is_retracted(&*self.disk)?
            || peek_generation(&*self.disk)? != Some(self.position.generation)
        {
            return self.read(None).map(Some);
        }
        has_more.then(|| self.read(Some(known))).transpose()
    }

    fn read(&mut self, mut known: Option<&State>) -> Result<State> {
        let (disk, mut failures) = (&*self.disk, 0);
        loop {
            let (mut position, state) = match known.take() {
                Some(state) => (self.position, Ok(state.clone())),
                None => {
                    let manifest = Manifest::read(disk)?.ok_or_else(|| no_manifest(disk))?;
                    disk.flush("");
                    (Position::start_of(manifest.generation), manifest.load(disk))
                }
            };
            let state =
                state.and_then(|mut state| position.replay(disk, &mut state).map(|_| state));
            // What is shown must survive a power cut, and the writer's own sync may be under way.
            if position.offset > 0 {
                disk.flush(LOG);
            }
            // A checkpoint meanwhile may have removed a segment or overwritten the log.
            if position.is_retracted(disk)? || peek_generation(disk)? != Some(position.generation) {
                continue;
            }
            failures += usize::from(state.is_err());
            if state.is_ok() || failures == ATTEMPTS {
                return state.inspect(|_| self.position = position);
            }
        }
    }
}
