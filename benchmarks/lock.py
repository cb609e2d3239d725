"""A lock that keeps a second command out of a results folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

# Without a wait, two commands that start together could both be refused.
WAIT_SECONDS = 0.5


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Hold the folder, or raise OSError. SQLite's file lock is portable, and ends with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "runs.lock"
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=WAIT_SECONDS)))
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(f"Cannot lock {path}: {error}") from None
            raise OSError(
                f"Another command is running in {folder}: wait for it, or use another --results folder"
            ) from None
        yield
