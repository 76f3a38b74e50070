"""pandas objects as files."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from eigenserve._arrays import Array, dense, is_a, npz
from eigenserve._error import Error
from eigenserve._form import File

_SIGNALS = frozenset({"signal", "features", "coefficients"})  # Only an archive's reply says whose rows are whose.


def keyed(name: str, table: Any, others: Mapping[str, Any]) -> File | list[tuple[str, Any]]:
    """A pandas object is always keyed by its index, so no row can reach the wrong node."""
    values = dense(table)
    if values.dtype.hasobject:
        if name not in _SIGNALS and values.size == len(values):  # They may be classes.
            return list(zip(_id_texts(table.index), values.ravel().tolist(), strict=True))
        values = _numbers(name, table, values)
    members = {"values": values, "index": _id_array(table.index)}
    if table.ndim == 2:
        turned = others.get("transpose") or others.get(f"{name}.transpose")
        if name == "coefficients" and "bank" in others and not turned and (bands := _count_bands(table.columns)):
            members["values"] = values.reshape(len(values), -1, bands) if table.columns.nlevels > 1 else values
        elif turned or not counts_up(table.columns):
            members["columns"] = _id_array(table.columns)
    return File("table.npz", npz(members))


def _numbers(name: str, table: Any, objects: Array) -> Array:
    """pandas keeps numbers as objects beside pd.NA or None."""
    with suppress(TypeError, ValueError):
        if not any(isinstance(cell, str) for cell in objects.flat):
            return np.array(objects.tolist(), float)
    if table.ndim == 1:
        raise Error("invalid", "its values are not all numbers; convert them, as pandas.to_numeric does", name)
    text = ", ".join(str(column) for column, dtype in table.dtypes.items() if dtype.kind not in "biuf")
    raise Error("invalid", f"the columns {text} are not numbers; drop them, or use set_index for the ids", name)


def _count_bands(columns: Any) -> int:
    """Of columns as analyze labels them, or 0 if they have names, which the server reads."""
    bands = np.asarray(columns.get_level_values(-1))
    if columns.nlevels == 1 and bands.dtype.kind not in "iu":
        return 0
    count = len(set(bands.tolist()))
    signals = [label[:-1] for label in columns] if columns.nlevels > 1 else [()] * count
    wanted = [(*signal, band) for signal in signals[:: count or 1] for band in range(count)]
    if "band" in columns.names[:-1] or wanted != [label if columns.nlevels > 1 else (label,) for label in columns]:
        way = "keep them as analyze returns them, or use to_numpy()"
        raise Error("invalid", f"the columns must give each signal its bands 0, 1, … in turn; {way}", "coefficients")
    return count


def node_id(label: object) -> int | str:
    """An id is an integer or text. Any other label, such as a tuple of NetworkX's, goes by its text."""
    if isinstance(label, str):
        return label
    whole = isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer())
    return int(label) if whole else str(label)  # type: ignore[call-overload]


def _id_texts(index: Any) -> list[str]:
    return [str(node_id(label)) for label in index]


def _id_array(index: Any) -> Array:
    """Integers, or else the bytes of the texts with a 0 after each: an array of texts takes five times as long."""
    labels = np.asarray(index)
    if labels.dtype.kind in "iu":
        return labels
    texts = labels.tolist()
    texts.append("")
    try:
        text = "\0".join(texts)
    except TypeError:
        text = "\0".join([*_id_texts(index), ""])
    return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


def counts_up(labels: Any) -> bool:
    """Whether they are pandas' default."""
    return is_a(labels, "pandas", "RangeIndex") and (labels.start, labels.step) == (0, 1)


def csv(table: Any, index: bool) -> File:
    """The server finds the ends of edges, weights and latitudes by their headers."""
    names = [f"column_{label}" if isinstance(label, int) else label for label in getattr(table, "columns", [0])]
    return File("table.csv", [table.to_csv(index=index, index_label="node", header=names).encode()])
