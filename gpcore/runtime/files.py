"""Writing a file so that a failure, or a power cut, leaves the earlier one whole."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, *parts: bytes) -> None:
    target = Path(path).resolve()  # so that a link stays a link
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    draft = target.with_name(f".gpcore-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
