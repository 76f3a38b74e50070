"""Gives results the labels of the pandas object that they came from. The server has matched the ids."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from eigenserve._arrays import Array, is_pandas
from eigenserve._reply import Deferred, Fields, Reply
from eigenserve._tables import counts_up

_SOURCES = {"forward": "features", "synthesize": "coefficients"}
_BY_NODE = frozenset({"signal", "output", "labels", "eigenvectors", "encoding"})


def relabel(operation: str, fields: Mapping[str, Any], arrays: Fields, rest: Callable[[], Fields]) -> Reply:
    """Rows come back in the order of the input, or in the graph's if that left nodes out, or in that of rows."""
    order, places = arrays.pop("table_order", None), arrays.pop("table_rows", None)
    turned, kept = arrays.pop("table_turned", None) is not None, arrays.pop("table_columns", None)
    table: Any = fields.get(_SOURCES.get(operation, "signal"))
    if is_keyed := (order is not None or places is not None) and is_pandas(table):
        index, columns, name = _axes(table, kept, turned, has_bands=operation == "synthesize")
        if places is not None:
            index = _all_nodes(index, places, rest()) if fields.get("rows") is None else index.take(places)
    elif is_pandas(fields.get("points")) and fields.get("rows") is None and fields.get("batch") is None:
        index, columns, name, order = fields["points"].index, None, None, None  # The points are the nodes, in order.
        if counts_up(index) and (ids := rest().get("nodes")):  # A column or the request has named them.
            index = pd.Index(ids)
    else:
        return Deferred(arrays, rest)

    def label(members: Fields) -> Fields:
        for member, given in members.items():
            is_signal = member == "signal" or (member == "coefficients" and operation == "analyze")
            if (is_signal or member in _BY_NODE) and len(given) == len(index):
                values = given if order is None or len(order) == 0 else given.take(order, 0)
                result = _labelled(values, index, columns, name) if is_signal else _labelled(values, index)
                members[member] = result.T if turned and member == "signal" else result
        return members

    return Deferred(label(arrays), lambda: label(rest()) | ({"nodes": index.tolist()} if is_keyed else {}))


def _axes(table: Any, kept: Array | None, turned: bool, has_bands: bool) -> tuple[Any, Any, Any]:
    """The labels of the nodes, and those of a signal's columns or its name."""
    if table.ndim == 1:
        return table.index, None, table.name
    index, columns = table.index, table.columns if kept is None else table.columns.take(kept)
    if turned:
        index, columns = columns, index
    if has_bands:  # They are the last level.
        columns = columns.droplevel(-1)[columns.get_level_values(-1) == 0] if columns.nlevels > 1 else None
    return index, columns, None


def _all_nodes(index: Any, places: Array, meta: Fields) -> Any:
    """The graph's nodes, under their labels in index where it has them."""
    labels = meta.get("nodes")
    if index.dtype.kind in "iu" and (labels is None or isinstance(labels[0], int)):  # They are their own ids.
        return pd.Index(labels or range(len(places)), name=index.name)
    labels, given = labels or list(range(len(places))), np.flatnonzero(places >= 0)
    for row, own in zip(given.tolist(), index.take(places[given]).tolist(), strict=True):
        labels[row] = own
    return pd.Index(labels, name=index.name, tupleize_cols=False)


def _labelled(values: Array, index: Any, columns: Any = None, name: Any = None) -> Any:
    if columns is None and values.ndim == 1:
        return pd.Series(values, index, name=name, copy=False)
    rows = values.reshape(len(values), -1)
    if values.ndim == 3 or (columns is not None and rows.shape[1] != len(columns)):
        columns = pd.RangeIndex(values.shape[1]) if columns is None else columns
        columns = pd.MultiIndex.from_product([columns, range(values.shape[-1])], names=[columns.name, "band"])
    return pd.DataFrame(rows, index, columns, copy=False)
