//! What was typed, kept between runs in a file that only its owner can read.

use std::env;
use std::error::Error;
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};

use reedline::FileBackedHistory;

use crate::shell::report;

const MOST_ENTRIES: usize = 10_000;

/// The saved history, or else one that lasts for this run.
pub fn open() -> FileBackedHistory {
    let path = match env::var_os("BALLROOM_HISTORY") {
        Some(path) => Some(PathBuf::from(path)).filter(|path| !path.as_os_str().is_empty()),
        None => env::home_dir().map(|home| home.join(".ballroom_history")),
    };
    let Some(path) = path else { return FileBackedHistory::default() };
    saved_in(&path).unwrap_or_else(|cause| {
        report::notice(&format!("the history cannot be kept in {path:?}: {cause}"));
        FileBackedHistory::default()
    })
}

fn saved_in(path: &Path) -> Result<FileBackedHistory, Box<dyn Error>> {
    let mut options = OpenOptions::new();
    // Statements hold the user's data, and the editor would create the file for all to read.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)?;
    Ok(FileBackedHistory::with_file(MOST_ENTRIES, path.into())?)
}
