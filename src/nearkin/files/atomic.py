"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file to write, which takes the place of `path` if the block succeeds."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        special = path.exists() and not path.is_file()
        with (_poured_into if special else _renamed_to)(path) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        missing = not path.parent.is_dir()
        reason = f"there is no folder {path.parent}" if missing else error.strerror or error
        raise InputError(f"Cannot write {path}: {reason}. Choose another place.") from error


def real_path(path: Path) -> Path:
    """Follow links. Unlike `resolve`, it raises no RuntimeError where they go round in a loop."""
    return Path(os.path.realpath(path))


@contextmanager
def _renamed_to(path: Path) -> Iterator[Path]:
    path = real_path(path)  # Write through a link, and leave the link in place.
    temporary = path.with_name(f".nearkin-{secrets.token_hex(6)}.part")
    # A private file that is being replaced must not be readable by others in the meantime.
    temporary.touch(0o600 if path.exists() else 0o666, exist_ok=False)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _poured_into(path: Path) -> Iterator[Path]:
    """Serve a pipe or a device, which a rename would destroy."""
    with tempfile.TemporaryDirectory() as folder:
        temporary = Path(folder, "output")
        temporary.touch()
        yield temporary
        with temporary.open("rb") as written, path.open("wb") as destination:
            shutil.copyfileobj(written, destination)
