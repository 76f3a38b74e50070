"""Other libraries' arrays as NumPy's, and those as files that are views of them."""

import io
import struct
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import numpy.typing as npt

from eigenserve._connection import Chunk

Array = npt.NDArray[Any]


def is_a(value: Any, module: str, *classes: str) -> bool:
    """isinstance without an import: if the module is not loaded, no value is of its classes."""
    return _is_subclass(value.__class__, module, classes)


@lru_cache(1024)
def _is_subclass(kind: type, module: str, classes: tuple[str, ...]) -> bool:
    return any(issubclass(kind, getattr(sys.modules.get(module), name, ())) for name in classes)


def is_pandas(value: object) -> bool:
    return is_a(value, "pandas", "Series", "DataFrame")


def dense(value: Any) -> Array:
    """The values, with NaN or None in the gaps."""
    if is_a(value, "torch", "Tensor"):
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
        value = value.numpy(force=True)
    elif is_a(value, "pandas", "Series", "DataFrame", "Index", "Categorical"):
        array = value.values if value.ndim == 2 else value.to_numpy()  # the same for a frame, in fewer steps
        if array.dtype.hasobject:
            types = set(value.dtypes) if value.ndim == 2 else {value.dtype}
            numbers = all(dtype.kind in "biuf" for dtype in types)
            return np.asarray(value.to_numpy(dtype=float if numbers else object, na_value=np.nan if numbers else None))
        return np.asarray(array)
    elif is_a(value, "numpy.ma", "MaskedArray"):
        value = np.where(value.mask, np.nan if value.dtype.kind in "biuf" else np.array(None), value.data)
    return np.asarray(value)


def sparse(value: Any) -> dict[str, Array] | None:
    """The members of scipy.sparse.save_npz, if value is a sparse matrix."""
    if is_a(value, "scipy.sparse", "sparray", "spmatrix"):
        m = value.tocsr()
        return _matrix("csr", m.shape, data=m.data, indices=m.indices, indptr=m.indptr)
    if is_a(value, "torch_sparse", "SparseTensor"):
        value = value.to_torch_sparse_coo_tensor()
    if is_a(value, "torch", "Tensor") and str(value.layout) != "torch.strided":
        m = value.to_sparse_coo().coalesce()
        return coordinates(tuple(m.shape), dense(m.indices()), dense(m.values()))
    return None


def coordinates(shape: tuple[int, ...], index: Array, data: Array) -> dict[str, Array]:
    return _matrix("coo", shape, data=data, row=index[0], col=index[-1])


def _matrix(form: str, shape: tuple[int, ...], **members: Array) -> dict[str, Array]:
    return {"format": np.array(form, "S"), "shape": np.array(shape), **members}


def npy(array: Array) -> tuple[bytes, memoryview]:
    turned = array.flags.fnc
    return _header(array.dtype, turned, array.shape), array.ravel("F" if turned else "C").view(np.uint8).data


@lru_cache(256)
def _header(dtype: np.dtype[Any], fortran_order: bool, shape: tuple[int, ...]) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": dtype.str, "fortran_order": fortran_order, "shape": shape})
    return stream.getvalue()


def npz(members: Mapping[str, Array]) -> list[Chunk]:
    """A zip archive of stored members. numpy.savez takes longer than most operations do, and so would checksums."""
    files = [npy(array) for array in members.values()]
    sizes = tuple([(name, header, len(data)) for name, (header, data) in zip(members, files, strict=True)])
    try:
        starts, directory = _records(sizes)
    except struct.error:  # Past 4 GiB. NumPy can write the 64-bit records.
        stream = io.BytesIO()
        np.savez(stream, **members)  # type: ignore[arg-type]
        return [stream.getbuffer()]
    chunks: list[Chunk] = []
    for start, (_, data) in zip(starts, files, strict=True):
        chunks += start, data
    return [*chunks, directory]


@lru_cache(256)
def _records(members: tuple[tuple[str, bytes, int], ...]) -> tuple[list[bytes], bytes]:
    """What precedes the data of each member, and what follows the last (PKWARE's APPNOTE, 4.3)."""
    starts, directory, offset = [], b"", 0
    for member, header, data_size in members:
        name, size = f"{member}.npy".encode(), len(header) + data_size
        entry = struct.pack("<H12xIIHH", 20, size, size, len(name), 0)
        directory += b"PK\1\2\x14\0" + entry + struct.pack("<10xI", offset) + name
        starts.append(b"PK\3\4" + entry + name + header)
        offset += len(starts[-1]) + data_size
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", len(members), len(members), len(directory), offset)
    return starts, directory + end
