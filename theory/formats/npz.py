"""The arrays in an .npz file, read without pickle."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from theory.errors import InputError

MAX_BYTES = 2_000_000_000
_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read_npz(path: Path) -> dict[str, Any]:
    """The members NAME_data, NAME_indices, NAME_indptr and NAME_shape make one CSR matrix."""
    try:
        with path.open("rb") as file, NpzFile(file) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise MemoryError
            arrays = dict(archive)
        for name in [name.removesuffix("_indptr") for name in arrays if name.endswith("_indptr")]:
            from scipy.sparse import csr_array

            data, indices, indptr, shape = (arrays.pop(f"{name}_{part}") for part in _CSR_PARTS)
            matrix = csr_array((data, indices, indptr), shape=tuple(shape.tolist()))
            matrix.check_format(full_check=True)
            if arrays.setdefault(name, matrix) is not matrix:
                raise ValueError(f"{name} is given twice")
    except MemoryError:
        raise InputError(f"the arrays are past the limit of {MAX_BYTES:,} bytes unpacked") from None
    except (
        BadZipFile,
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        RuntimeError,
        zlib.error,
    ) as e:
        raise InputError(
            f"this is no readable .npz file ({e!r}). Nothing pickled is loaded: save numbers, or a "
            f"CSR matrix as {', '.join(f'NAME_{part}' for part in _CSR_PARTS)}"
        ) from None
    return arrays
