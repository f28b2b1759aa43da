//! A large merge of runs, made beside the writer.
//!
//! It starts from the state of a checkpoint, and writes a segment that no manifest lists yet. The
//! next checkpoint waits for it, replays the log on the merged state as recovery would, and saves
//! that. So a crash or a failure loses only the work, and which runs there are never depends on
//! timing.

use std::sync::mpsc::{self, Receiver};

use super::manifest::{Manifest, discard};
use super::tenure::Tenure;
use crate::error::Result;
use crate::graph::State;

pub(super) struct Merge {
    tenure: Tenure,
    merged: Receiver<State>,
}

impl Merge {
    /// Starts to merge into the segment with this id. `None` if no thread can be had.
    pub fn start(tenure: &Tenure, mut state: State, segment: u64) -> Option<Self> {
        // A pool of its own, so that no query takes up its work, and none is needed to finish it.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
        let pool =
            pool.panic_handler(drop).thread_name(|_| "ballroom-merge".into()).build().ok()?;
        let (own, (sender, merged)) = (tenure.clone(), mpsc::channel());
        pool.spawn(move || {
            // The checkpoint that finds no state merges by itself, and meets any lasting error.
            if merge(&own, &mut state, segment).is_ok() {
                let _ = sender.send(state);
            }
        });
        Some(Self { tenure: tenure.clone(), merged })
    }

    /// Waits for the merged state.
    pub fn finish(self) -> Option<State> {
        self.merged.recv().ok()
    }
}

impl Drop for Merge {
    /// It must not write once the folder is unlocked. A forked child has no thread to wait for.
    fn drop(&mut self) {
        if !self.tenure.is_inherited() {
            let _ = self.merged.recv();
        }
    }
}

fn merge(tenure: &Tenure, state: &mut State, segment: u64) -> Result<()> {
    state.compact()?;
    let disk = tenure.require()?;
    Manifest::save(disk, state, segment, false).map(drop).inspect_err(|_| discard(disk, segment))
}
