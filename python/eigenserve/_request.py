"""Python's values as the parts of a request. The server does all the checking."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenserve._arrays import Array, coordinates, dense, is_a, is_pandas, npy, npz, sparse
from eigenserve._connection import Chunk
from eigenserve._error import Error
from eigenserve._form import File, form
from eigenserve._reply import Reply
from eigenserve._tables import counts_up, csv, keyed, node_id

# Every other field that is given an array takes it in binary.
JSON_FIELDS = frozenset({"nodes", "rows", "times", "columns", "graphs", "layers", "bank"})
_JSON_TYPES = (dict, int, float, list, tuple)
_GRAPH_FIELDS = ("graph", "add", "remove")
_NEVER_FILES = frozenset({"name", "base", "model"})


def multipart(fields: Mapping[str, Any]) -> list[Chunk]:
    """A body of the type FORM. A field that is None is left out."""
    parts = {name: value for name, value in fields.items() if value is not None}
    for name in _GRAPH_FIELDS:
        if name in parts:
            _spread_graph(name, parts)
    return form({name: _part(name, value, parts) for name, value in parts.items()})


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
        if is_pandas(value):
            return _table(name, value, others)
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


def _table(name: str, table: Any, others: Mapping[str, Any]) -> File | bytes:
    if name == "points":
        return csv(table, index=not counts_up(table.index))
    if isinstance(rows := keyed(name, table, others), File):
        return rows
    return b"{" + b",".join(_json(name, node) + b":" + _json(name, label) for node, label in rows) + b"}"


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
            parts[name] = csv(graph, index=False)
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
