//! Whether the folder that was locked is still ours to write.

use std::io;
use std::sync::Arc;

use super::disk::{Disk, InFile};
use crate::error::{Error, Result};

pub(super) const LOCK: &str = "lock";

#[derive(Clone)]
pub(super) struct Tenure {
    disk: Arc<dyn Disk>,
    /// A forked child shares the lock, and must not write.
    process: u32,
    /// The locked file. If its name leads to another, so does the folder's.
    identity: (u64, u64),
}

impl Tenure {
    /// For a folder whose lock this process has just taken.
    pub fn new(disk: Arc<dyn Disk>) -> Result<Self> {
        let identity = disk.identity(LOCK).in_file(&*disk, LOCK)?;
        Ok(Self { disk, process: std::process::id(), identity })
    }

    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// The disk, if it may be written now.
    pub fn require(&self) -> Result<&dyn Disk> {
        let disk = &*self.disk;
        if self.is_inherited() {
            return Err(Error::Locked(disk.folder().to_owned()));
        }
        match disk.identity(LOCK) {
            Ok(identity) if identity == self.identity => Ok(disk),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).in_file(disk, LOCK),
            _ => {
                let cause = "it was removed or moved while the database was open";
                Err(io::Error::other(cause)).in_file(disk, LOCK)
            }
        }
    }
}
