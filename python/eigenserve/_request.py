"""Python's values as the parts of a request. The server does all the checking."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenserve._arrays import Array, coordinates, dense, is_a, is_pandas, npy, npz, sparse
from eigenserve._connection import Chunk
from eigenserve._error import Error
from eigenserve._reply import Reply

# Every other field that is given an array takes it in binary.
JSON_FIELDS = frozenset({"nodes", "rows", "times", "columns", "graphs", "layers", "bank"})
_JSON_TYPES = (dict, int, float, list, tuple)
_GRAPH_FIELDS = ("graph", "add", "remove")
_NEVER_FILES = frozenset({"name", "base", "model"})
_BOUNDARY = os.urandom(16).hex()
FORM = f"multipart/form-data; boundary={_BOUNDARY}"
_END = f"\r\n--{_BOUNDARY}--\r\n".encode()


class File(NamedTuple):
    name: str
    chunks: Sequence[Chunk]


def multipart(fields: Mapping[str, Any]) -> list[Chunk]:
    """A body of the type FORM. A field that is None is left out."""
    parts = {name: value for name, value in fields.items() if value is not None}
    for name in _GRAPH_FIELDS:
        if name in parts:
            _spread_graph(name, parts)
    return form({name: _part(name, value, parts) for name, value in parts.items()})


def form(parts: Mapping[str, File | bytes]) -> list[Chunk]:
    body: list[Chunk] = []
    for name, part in parts.items():
        if isinstance(part, File):
            body += _part_head(name, part.name), *part.chunks
        else:
            body += _part_head(name, None), part
    body.append(_END)
    body[0] = body[0][2:]  # No line ends before the first boundary.
    return body


@lru_cache(256)
def _part_head(name: str, file: str | None) -> bytes:
    names = f'name="{_quoted(name)}"' + ("" if file is None else f'; filename="{_quoted(file)}"')
    return f"\r\n--{_BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode(errors="replace")


def _quoted(name: str) -> str:
    return name if name.isidentifier() else "".join(c if c.isalnum() or c == "." else "_" for c in name)


def reference(value: object, field: str = "") -> str | None:
    """The id or name that value stands for, if any."""
    if isinstance(value, Reply):
        return str(value.model if field == "model" and "model" in vars(value) else value.id)
    is_file = isinstance(value, str) and "." in value and field not in _NEVER_FILES and os.path.isfile(value)  # noqa: PTH113
    return value if isinstance(value, str) and not is_file else None


def _part(name: str, value: Any, others: Mapping[str, Any]) -> File | bytes:
    if name not in JSON_FIELDS:  # The usual cases come first.
        if type(value) is np.ndarray and value.ndim and value.dtype.kind == "f":
            return File("array.npy", npy(value))
        if is_pandas(value) and name == "points":
            return _csv(value, index=not _counts_up(value.index))
        if is_pandas(value):
            return _keyed(name, value, turned=bool(others.get("transpose") or others.get(f"{name}.transpose")))
    if isinstance(value, File):
        return value
    if isinstance(value, _JSON_TYPES):
        return _json(name, value)
    if (word := reference(value, name)) is not None:
        return json.dumps(word).encode()
    if isinstance(value, str | os.PathLike):
        return File(Path(value).name, [Path(value).expanduser().read_bytes()])
    if isinstance(value, bytes):
        return File(name, [value])
    if name in JSON_FIELDS:
        return _json(name, value)
    if members := sparse(value):
        return File("matrix.npz", npz(members))
    array = dense(value)
    return File("array.npy", npy(array)) if array.ndim and array.dtype.kind not in "OSTU" else _json(name, value)


def _keyed(name: str, table: Any, turned: bool) -> File | bytes:
    """A pandas object is always keyed by its index, so no row can reach the wrong node."""
    values = table.values
    if type(values) is not np.ndarray or values.dtype.hasobject:
        values = dense(table)
    if values.dtype.hasobject:
        if table.ndim == 2 and table.shape[1] > 1:
            text = ", ".join(str(column) for column, dtype in table.dtypes.items() if dtype.kind not in "biuf")
            raise Error("invalid", f"the columns {text} are not numbers; drop them, or use set_index for the ids", name)
        rows = zip(_id_texts(table.index), values.ravel().tolist(), strict=True)
        return b"{" + b",".join(_json(name, node) + b":" + _json(name, label) for node, label in rows) + b"}"
    members = {"values": values, "index": _id_array(table.index)}
    if name == "coefficients" and table.ndim == 2 and table.columns.nlevels == 2:  # as analyze returns them
        members["values"] = np.stack([dense(table[column]) for column in table.columns.unique(0)], axis=1)
    elif table.ndim == 2 and (turned or not _counts_up(table.columns)):
        members["columns"] = _id_array(table.columns)
    return File("table.npz", npz(members))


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
    try:
        text = "\0".join(labels.tolist())
    except TypeError:
        text = "\0".join(_id_texts(index))
    return np.frombuffer((text + "\0" if len(labels) else "").encode(errors="surrogatepass"), np.uint8)


def _counts_up(labels: Any) -> bool:
    """Whether they are pandas' default."""
    return is_a(labels, "pandas", "RangeIndex") and (labels.start, labels.step) == (0, 1)


def _csv(table: Any, index: bool) -> File:
    """The server finds the ends of edges, weights and latitudes by their headers."""
    names = [f"column_{label}" if isinstance(label, int) else label for label in getattr(table, "columns", [0])]
    return File("table.csv", [table.to_csv(index=index, index_label="node", header=names).encode()])


def _json(name: str, value: Any) -> bytes:
    if name in ("nodes", "rows") and getattr(value, "ndim", 1) > 0 and isinstance(value, Iterable):
        labels = list(value.tolist() if hasattr(value, "tolist") else value)
        if any(isinstance(label, bool | np.bool_) for label in labels):
            raise Error("invalid", "it lists node ids, and is no mask; try numpy.flatnonzero(mask)", name)
        value = [node_id(label) for label in labels]
    elif name == "graphs":
        value = [_inline_graph(graph) for graph in value]
    elif isinstance(value, dict):
        value = {str(node_id(key)): member for key, member in value.items()}
    try:
        return _ENCODER.encode(value).encode()
    except TypeError as failure:
        raise Error("invalid", f"{failure}; give numbers, text, lists, arrays or a path", name) from None


def _plain(value: Any) -> object:
    if isinstance(value, Reply):
        return value.id
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__array__"):
        return dense(value).tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent")


_ENCODER = json.JSONEncoder(default=_plain, separators=(",", ":"))


class _Arcs(NamedTuple):
    """A graph as PyG lists it, with each edge in both directions."""

    size: int
    ends: Array
    weights: Array | None
    nodes: list[int | str] | None = None


def _arcs(graph: Any, weight: str = "weight") -> _Arcs | None:
    if is_a(graph, "torch_geometric.data", "Data") and graph.edge_index is not None:
        weights = None if weight == "none" else graph.edge_weight if weight == "weight" else graph[weight]
        return _Arcs(graph.num_nodes, dense(graph.edge_index), None if weights is None else dense(weights).ravel())
    if is_a(graph, "networkx", "Graph"):
        row = {node: i for i, node in enumerate(graph)}
        edges = list(graph.edges(data=weight, default=1))
        if weight not in ("weight", "none") and not any(weight in data for *_, data in graph.edges(data=True)):
            raise Error("invalid", f"no edge has the attribute {weight!r}", "weight")
        if not graph.is_directed():
            edges += [(v, u, w) for u, v, w in edges if u != v]
        ends = np.array([(row[u], row[v]) for u, v, _ in edges], np.int64).reshape(-1, 2).T
        return _Arcs(len(row), ends, np.array([w for *_, w in edges], float), [node_id(node) for node in graph])
    return None


def _spread_graph(name: str, parts: dict[str, Any]) -> None:
    """Replaces another library's graph by a file and the options that read it."""
    graph = parts[name]
    if isinstance(graph, str | Reply | dict | os.PathLike):
        return
    if arcs := _arcs(graph, parts.get("weight", "weight")):
        parts.pop("weight", None)
        if name != "graph":
            ends = arcs.ends.T.tolist() if arcs.nodes is None else [[arcs.nodes[i] for i in e] for e in arcs.ends.T]
            weights = np.ones(len(ends)) if arcs.weights is None else arcs.weights
            parts[name] = [[*edge, w] for edge, w in zip(ends, weights.tolist(), strict=True)]
        elif arcs.weights is None and arcs.ends.size:
            parts |= {name: arcs.ends, "format": "edge_index"}
            parts.setdefault("num_nodes", arcs.size)
        else:
            data = np.ones(0) if arcs.weights is None else arcs.weights
            parts[name] = File("matrix.npz", npz(coordinates((arcs.size, arcs.size), arcs.ends, data)))
            parts |= {"nodes": arcs.nodes} if arcs.nodes and "nodes" not in parts else {}
    elif is_a(graph, "torch_geometric.data", "Data") and "adj_t" in graph:
        parts[name] = graph.adj_t
    elif is_a(graph, "pandas", "DataFrame"):
        if graph.shape[0] == graph.shape[1] and set(graph.index) == set(graph.columns) and "format" not in parts:
            parts |= {name: dense(graph.loc[:, graph.index]), "nodes": graph.index}
        else:
            parts[name] = _csv(graph, index=False)
    elif name == "graph" and _is_edge_index(graph):
        parts.setdefault("format", "edge_index")
    elif name != "graph" and isinstance(graph, np.ndarray):
        parts[name] = graph.tolist()


def _is_edge_index(graph: Any) -> bool:
    """Two rows of integers. If they are square, only torch's are taken for arcs."""
    shape, dtype = tuple(getattr(graph, "shape", ())), str(getattr(graph, "dtype", ""))
    is_dense = isinstance(graph, np.ndarray) or str(getattr(graph, "layout", "")) == "torch.strided"
    return is_dense and "int" in dtype and len(shape) == 2 and shape[0] == 2 and (shape[1] != 2 or "torch" in dtype)


def _inline_graph(graph: Any) -> object:
    if is_a(graph, "scipy.sparse", "sparray", "spmatrix"):
        entries = graph.tocoo()
        return {"edge_index": [entries.row, entries.col], "edge_weight": entries.data, "num_nodes": graph.shape[0]}
    if arcs := _arcs(graph):
        size = {"nodes": arcs.nodes} if arcs.nodes else {"num_nodes": arcs.size}
        return {"edge_index": arcs.ends, **size} | ({} if arcs.weights is None else {"edge_weight": arcs.weights})
    return {"edge_index" if _is_edge_index(graph) else "adjacency": graph} if hasattr(graph, "shape") else graph
