"""Writing a file so that a crash leaves it whole, and keeping other processes off it."""

import contextlib
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

# Windows refuses to replace a file that anyone has open, even a virus scanner, and to open one
# that is being replaced.
_PATIENCE = 3 if sys.platform == "win32" else 0  # seconds

PARTIAL = f".{'[0-9a-f]' * 8}.partial"  # the pattern after a file's name while it is written


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Like `open`, but at every moment `path` holds either the old contents or the new, whole."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has none to lose
        with open(path, mode, **options) as file:
            yield file
        return
    target = Path(path).resolve()  # a symbolic link stays one
    partial = target.with_name(f"{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open(mode, **options) as file:
            with contextlib.suppress(OSError):  # the target may be new
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        when_free(lambda: partial.replace(target))
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def when_free(action: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(0.01)
    return action()


@contextlib.contextmanager
def locked(path: Path, seconds: float) -> Iterator[bool]:
    """Hold the lock file `path`. It gives False if another process holds it for so many seconds.

    Where no lock can be had, it gives True and holds nothing.
    """
    from filelock import FileLock, Timeout  # which most runs need not import

    with contextlib.ExitStack() as held:
        is_free = True
        try:
            _require_locks(path.parent)
            lock = FileLock(path, thread_local=False)
            held.enter_context(lock.acquire(seconds, poll_interval=0.01))
        except Timeout:
            is_free = False
        except OSError:
            pass
        else:
            held.callback(_remove, path)
        yield is_free


def _require_locks(folder: Path) -> None:
    """Raises OSError on a file system that lacks `flock`, as some clusters' do.

    There filelock, by version and error, raises, reports the lock as taken, or falls back on a
    marker file that outlives a killed job, and so shuts out its successor on another node.
    """
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as probe:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(lock: Path) -> None:
    with contextlib.suppress(OSError):  # Windows removes it on release instead
        lock.unlink()
