//! Files and folders that appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

pub(crate) fn failure(cause: io::Error) -> Error {
    Error::new(ErrorKind::File, cause.to_string())
}

/// A pipe or a device cannot be replaced, nor should the file that an open stream leads to.
pub(super) fn is_replaceable(path: &Path) -> bool {
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it));
    !is_stream && fs::metadata(path).ok().is_none_or(|former| former.is_file())
}

/// Lets `write` fill a new file, which then takes the place of any at `name`.
pub(crate) fn write_file(
    name: &str,
    context: &Context,
    write: impl FnOnce(&File) -> Result<()>,
) -> Result<()> {
    naming(name, || {
        let given = context.resolve_path(name);
        if !is_replaceable(&given) {
            return write(&File::options().append(true).open(given).map_err(failure)?);
        }
        let (path, parent) = locate(&given)?;
        if !parent.is_dir() {
            return Err(Error::new(ErrorKind::File, "its folder does not exist"));
        }
        let create = |path: &Path| File::create_new(path);
        let draft =
            drafts().make_in(&parent, create).map_err(|cause| failure(cause.kind().into()))?;
        if let Ok(former) = fs::metadata(&given) {
            draft.as_file().set_permissions(former.permissions()).map_err(failure)?;
        }
        write(draft.as_file())?;
        draft.as_file().sync_all().map_err(failure)?;
        draft.persist(path).map_err(|cause| failure(cause.error))?;
        sync_folder(&parent)
    })
}

/// Lets `write` fill a new folder, which then becomes `name`. That must be missing or empty.
pub(in crate::files) fn write_folder(
    name: &str,
    context: &Context,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    naming(name, || {
        let (path, parent) = locate(&context.resolve_path(name))?;
        if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(Error::new(ErrorKind::File, "it exists and is not an empty folder"));
        }
        fs::create_dir_all(&parent).map_err(failure)?;
        let mut draft =
            drafts().tempdir_in(&parent).map_err(|cause| failure(cause.kind().into()))?;
        write(draft.path())?;
        sync_folder(draft.path())?;
        fs::rename(draft.path(), path).map_err(failure)?;
        draft.disable_cleanup(true);
        sync_folder(&parent)
    })
}

fn drafts() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".ballroom-");
    builder
}

/// The path behind any links, and its folder.
fn locate(path: &Path) -> Result<(PathBuf, PathBuf)> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failure)?;
    let parent = path.parent().unwrap_or(&path).to_owned();
    Ok((path, parent))
}

fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|it| it.sync_all()).map_err(failure)
    } else {
        Ok(())
    }
}

fn naming(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    work().map_err(|error| match error.kind() {
        ErrorKind::File => Error::new(ErrorKind::File, format!("cannot write {name}: {error}")),
        _ => error,
    })
}
