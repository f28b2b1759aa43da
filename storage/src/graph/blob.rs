//! The bytes of a model, summary or history, which can grow at their end.

use std::sync::Arc;

use crate::error::Result;
use crate::format::{Extent, Run, RunWriter, Stack};

#[derive(Clone, Default)]
pub(super) struct Blob {
    pub runs: Stack<Extent>,
    pub recent: imbl::Vector<Arc<[u8]>>,
}

impl Blob {
    fn read_from(&self, first_run: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for Run { piece, layout } in &self.runs[first_run..] {
            bytes.extend_from_slice(layout.read(piece)?);
        }
        self.recent.iter().for_each(|part| bytes.extend_from_slice(part));
        Ok(bytes)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.read_from(0)
    }

    fn rewrite_from(&mut self, first_run: usize) -> Result<()> {
        let bytes = self.read_from(first_run)?;
        let all = Extent { offset: 0, len: bytes.len() as u64 };
        self.runs.replace_from(first_run, Some(RunWriter { bytes }.finish(all)));
        self.recent.clear();
        Ok(())
    }

    pub fn seal(&mut self) -> Result<()> {
        if self.recent.is_empty() { Ok(()) } else { self.rewrite_from(self.runs.len()) }
    }

    pub fn compact(&mut self) -> Result<()> {
        self.seal()?;
        self.runs.due(false).map_or(Ok(()), |first| self.rewrite_from(first))
    }
}
