"""The databases that this process is writing, so that its connections to one folder can share it."""

import os
import threading
import weakref

from ballroom import _native

Path = str | os.PathLike[str]

# Held while a database opens or closes, since its folder is then locked and cannot be shared.
lock = threading.RLock()
_writing: weakref.WeakValueDictionary[object, _native.Handle] = weakref.WeakValueDictionary()


def writer(folder: Path) -> _native.Handle:
    """The one handle that writes a folder. It stays open for as long as anybody keeps it."""
    handle = _writing.get(_identity(folder))
    if handle is None:
        handle = _native.Handle(folder, False)
        _writing[_identity(folder) or object()] = handle
    return handle


def _identity(folder: Path) -> object:
    """Not the path, which by now may name a new database in the place of a deleted one."""
    try:
        status = os.stat(os.path.join(folder, "lock"))
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _forget() -> None:
    global lock
    lock = threading.RLock()
    _writing.clear()


os.register_at_fork(after_in_child=_forget)
