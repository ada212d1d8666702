"""`read_dataset`: some rows of an `.npz` dataset, without loading the rest."""

import struct
import zipfile
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from golf_env.support import Array, BadType, BadValue, StrPath, brief, one_of

_NOT_BY_ROW = ("round_scores", "metadata")
# Of a zip member's local header, only the lengths of the name and the extra field that follow it.
_LOCAL_HEADER = struct.Struct("<26xHH")


def read_dataset(
    path: StrPath, rows: slice | Sequence[int] | Array, names: Sequence[str] | None = None
) -> dict[str, Array]:
    """Read some rows of an `.npz` dataset, in memory that does not depend on the file's size.

    Args:
        rows: A slice, row numbers in any order, or a bool for each row.
        names: The arrays to read. By default, all that have a row for each decision.
    """
    if isinstance(names, str):
        raise BadType(f"names must be a list, such as [{brief(names)}]")
    try:
        with open(path, "rb") as file, zipfile.ZipFile(file) as archive:
            members = {x.filename.removesuffix(".npy"): x for x in archive.infolist()}
            known = [name for name in members if name not in _NOT_BY_ROW]
            wanted = known if names is None else [one_of("an array", x, known) for x in names]
            return {name: _take(_mapped(file, members[name]), rows) for name in wanted}
    except zipfile.BadZipFile:
        raise BadValue(f"{path} is not a whole .npz file") from None


def _mapped(file: IO[bytes], member: zipfile.ZipInfo) -> Array:
    """Map one of the arrays into memory. `numpy.load` ignores `mmap_mode` for an `.npz`."""
    if member.compress_type != zipfile.ZIP_STORED:
        raise BadValue(f"{file.name} is compressed; save it with numpy.savez to read it in pieces")
    file.seek(member.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, by_column, kind = np.lib.format.read_array_header_1_0(file)
        if not kind.hasobject:  # Its bytes would be taken for pointers.
            return np.memmap(file, kind, "r", file.tell(), shape, "F" if by_column else "C")
    raise BadValue(f"{member.filename} in {file.name} is not an array of a dataset")


def _take(array: Array, rows: Any) -> Array:
    try:
        return np.array(array[rows])
    except IndexError as error:
        raise BadValue(f"rows must select from the dataset's {len(array):,}: {error}") from None
