//! The one way to the file system, so that tests can put a failing disk in its place.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::Bytes;

/// One folder of files. Nothing written survives a power cut until it is synced, and no new,
/// renamed or removed name does until the folder is.
pub(crate) trait Disk: Send + Sync {
    fn folder(&self) -> &Path;
    /// Makes the folder, durably, unless it exists.
    fn create_folder(&self) -> io::Result<()>;
    fn sync_folder(&self) -> io::Result<()>;
    /// Syncs another process's writes to a file, or with `""` the folder, where a reader may.
    fn flush(&self, name: &str);
    fn list(&self) -> io::Result<Vec<String>>;
    /// Up to `len` bytes from `offset` on.
    fn read(&self, name: &str, offset: u64, len: u64) -> io::Result<Vec<u8>>;
    /// The contents of a file that will never change.
    fn map(&self, name: &str) -> io::Result<Bytes>;
    /// Opens a file for writing, after emptying or making it if `create`.
    fn open(&self, name: &str, create: bool) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Takes an exclusive lock, which lasts as long as what is returned. `None` if it is held.
    fn lock(&self, name: &str) -> io::Result<Option<Box<dyn Send>>>;

    /// Differs between any two files that exist at once, where the system can tell.
    fn identity(&self, _name: &str) -> io::Result<(u64, u64)> {
        Ok((0, 0))
    }

    fn path(&self, name: &str) -> PathBuf {
        if name.is_empty() { self.folder().to_owned() } else { self.folder().join(name) }
    }
}

pub(crate) trait DiskFile: Send {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&mut self) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
}

/// Names the file, or with `""` the folder, in an I/O error.
pub(super) trait InFile<T> {
    fn in_file(self, disk: &dyn Disk, name: &str) -> Result<T>;
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, disk: &dyn Disk, name: &str) -> Result<T> {
        self.map_err(|error| Error::io(&disk.path(name), error))
    }
}

/// A folder of the real file system.
pub(crate) struct Folder(PathBuf);

impl Folder {
    /// The path is made absolute, since the process may change its directory.
    pub fn new(path: &Path) -> Result<Self> {
        std::path::absolute(path).map(Self).map_err(|error| Error::io(path, error))
    }
}

struct Lock {
    file: File,
    process: u32,
}

impl Drop for Lock {
    /// Closing is not enough while a child that another thread is starting shares the file.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = self.file.unlock();
        }
    }
}

fn sync_directory(path: &Path) -> io::Result<()> {
    // Windows cannot open a directory as a file.
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

impl Disk for Folder {
    fn folder(&self) -> &Path {
        &self.0
    }

    fn create_folder(&self) -> io::Result<()> {
        let missing = self.0.ancestors().take_while(|path| !path.exists()).count();
        if missing > 0 {
            fs::create_dir_all(&self.0)?;
        }
        self.0.ancestors().skip(1).take(missing).try_for_each(sync_directory)
    }

    fn sync_folder(&self) -> io::Result<()> {
        sync_directory(&self.0)
    }

    fn flush(&self, name: &str) {
        let _ = File::open(self.path(name)).and_then(|file| file.sync_data());
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.0)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn read(&self, name: &str, offset: u64, len: u64) -> io::Result<Vec<u8>> {
        let mut file = File::open(self.path(name))?;
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::new();
        file.take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    #[allow(unsafe_code)]
    fn map(&self, name: &str) -> io::Result<Bytes> {
        let file = File::open(self.path(name))?;
        // SAFETY: a segment is complete before it is mapped and is never written again. Removing
        // it leaves the mapping intact.
        unsafe { memmap2::Mmap::map(&file) }.map(Bytes::Mapped)
    }

    fn open(&self, name: &str, create: bool) -> io::Result<Box<dyn DiskFile>> {
        let file =
            File::options().write(true).create(create).truncate(create).open(self.path(name));
        Ok(Box::new(file?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path(from), self.path(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path(name))
    }

    fn lock(&self, name: &str) -> io::Result<Option<Box<dyn Send>>> {
        let file = File::options().append(true).create(true).open(self.path(name))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(Lock { file, process: std::process::id() }))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    #[cfg(unix)]
    fn identity(&self, name: &str) -> io::Result<(u64, u64)> {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(self.path(name)).map(|file| (file.dev(), file.ino()))
    }
}

impl DiskFile for File {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)
    }

    fn truncate(&mut self) -> io::Result<()> {
        self.set_len(0)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}
