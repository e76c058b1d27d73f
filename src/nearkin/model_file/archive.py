"""The model file's container: a zip of one JSON document and uncompressed arrays."""

import json
import math
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.files import limits
from nearkin.files.atomic import atomic_path

FORMAT = 1
_DOCUMENT = "model.json"


def write_archive(
    path: str | os.PathLike[str], contents: dict[str, Any], arrays: Sequence[NDArray[Any]]
) -> None:
    document = json.dumps({"nearkin_format": FORMAT, **contents}, allow_nan=False).encode()
    _check_size(path, len(document) + sum(array.nbytes for array in arrays))
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_member(number)), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


@contextmanager
def read_archive(
    path: str | os.PathLike[str],
) -> Iterator[tuple[dict[str, Any], Callable[[int], NDArray[Any]]]]:
    """Yield the document and a reader of arrays. An error in the block means a damaged file."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (Only this call's errors mean it is unreadable.)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            _check_size(path, unpacked)
            # Nothing is compressed, so a small file cannot ask for much memory.
            if unpacked > os.fstat(file.fileno()).st_size:
                raise InputError(
                    f"{path} is not a model file as nearkin writes them: it would unpack to "
                    f"{unpacked:,} bytes, and they are never compressed."
                )
            contents = json.loads(archive.read(_DOCUMENT))
            if (version := contents["nearkin_format"]) > FORMAT:
                raise InputError(
                    f"{path} is in model format {version}, and this nearkin reads up to format "
                    f"{FORMAT}. Upgrade nearkin to open it."
                )
            yield contents, cache(partial(_read_array, archive))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} is damaged or is not a nearkin model file. Copy it again, or fit a new one."
        ) from error


def _member(number: int) -> str:
    return f"arrays/{number}.npy"


def _check_size(path: str | os.PathLike[str], size: int) -> None:
    if size > limits.MODEL_BYTES:
        raise InputError(
            f"The model {path} holds {size:,} bytes unpacked, past the limit of "
            f"{limits.MODEL_BYTES // 2**30} GiB."
        )


def _read_array(archive: zipfile.ZipFile, number: int) -> NDArray[Any]:
    with archive.open(_member(number)) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(member.name).file_size:
            raise ValueError("an array's header does not match its size")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
