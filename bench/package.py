"""What the Python package adds to a call. The limit is the bare exchange plus 10% or 0.3 ms, whichever is more.

The bare exchange sends the same body, built beforehand, and reads the main array into a kept buffer, undecoded.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

import eigenserve as es
from bench import wire
from bench.context import Cases, Context
from bench.report import quantity
from bench.timing import BUDGET, Array, Row, distance
from eigenserve import _form, _request

SHARE, SECONDS = 0.1, 0.3e-3
HEAT = {"kind": "heat", "tau": 5}

# How a user holds a signal, given the ids of its rows.
FORMS: dict[str, Callable[[Array, Any], Any]] = {
    "array": lambda x, _: x,
    "tensor": lambda x, _: torch.from_numpy(x),
    "series": pd.Series,
    "shuffled series": lambda x, ids: pd.Series(x, ids).sample(frac=1, random_state=0),
    "frame": lambda x, ids: pd.DataFrame(x, ids).add_prefix("sensor "),
}


def in_turns(*calls: Callable[[], object]) -> list[float]:
    """The median time of each. They alternate, since their difference is smaller than the machine's drift."""
    times: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + 8 * BUDGET
    while len(times[0]) < 15 or time.perf_counter() < deadline:
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def within_limit(call: Callable[[], object], bare: Callable[[], object], error: float) -> Row:
    ours, exchange = in_turns(call, bare)
    limit = exchange + max(SHARE * exchange, SECONDS)
    return Row(ours, limit, "limit", error, 1e-12, goal=1, note=f"the bare exchange takes {quantity(exchange, 's')}")


def overhead(context: Context, graph: str, operation: str, member: str, fields: dict[str, Any], named: bool) -> Row:
    """With text ids the bare exchange also joins those that it sends and takes the graph's, as any caller must."""
    server, signal = context.server, fields.get("signal")
    body = b"".join(_request.multipart(fields))
    accept = wire.NPZ if named else wire.NPY
    message = wire.request("POST", f"/v1/{operation}?graph={graph}", body, _form.FORM, accept)
    ids = signal.index if named and isinstance(signal, pd.Series) else None

    def bare() -> wire.Reply:
        if ids is not None:
            "\0".join(np.asarray(ids).tolist()).encode()
        return server.send(message)

    with es.Client(f"http://127.0.0.1:{server.port}") as client:

        def call() -> object:
            return getattr(client.call(operation, graph, **fields), member)

        result = call()
        if isinstance(result, pd.Series):
            result = result.loc[client.get_nodes(graph).nodes]
        return within_limit(call, bare, distance(np.asarray(result), bare().array(member)))


def upload(graph: str, context: Context) -> Row:
    """The store has the graph after the first call, so the disk adds no noise."""
    server, matrix = context.server, context.graph(graph)
    bare = partial(server.send, wire.multipart("graphs", wire.JSON, graph=matrix))
    with es.Client(f"http://127.0.0.1:{server.port}") as client:
        call = partial(client.put_graph, matrix)
        return within_limit(call, bare, float(call().id != bare().fields()["id"]))


def on_signal(operation: str, graph: str, columns: int, form: str, named: bool, context: Context) -> Row:
    n = context.graph(graph).shape[0]
    ids = [f"node-{i}" for i in context.random("ids").permutation(n)] if named else None
    stored = context.server.upload(context.graph(graph), **({"nodes": ids} if named else {}))
    fields = {"signal": FORMS[form](context.signal(n, columns), ids)}
    if operation == "gft":
        return overhead(context, stored, operation, "coefficients", fields, named)
    return overhead(context, stored, operation, "signal", fields | {"filter": HEAT}, named)


def forward(graph: str, rows: list[int] | None, context: Context) -> Row:
    """With rows the features are stored, as they would be to serve single nodes."""
    features: Any = context.signal(context.graph(graph).shape[0], 64).astype(np.float32)
    weights = [context.random("weights").standard_normal(shape) for shape in [(64, 64), (8, 64)]]
    layers = [{"type": "gcn", "params": {"lin.weight": weight}, "activation": "relu"} for weight in weights]
    with es.Client(f"http://127.0.0.1:{context.server.port}") as client:
        fields = {"model": client.put_model(layers).id, "dtype": "float32", "features": features}
        if rows:
            fields |= {"features": client.put_array(features).id, "rows": rows}
    return overhead(context, context.server.upload(context.graph(graph)), "forward", "output", fields, named=False)


def cases() -> Cases:
    yield "python gft mesh-34", partial(on_signal, "gft", "mesh-34", 1, "array", False)
    yield "python filter road-50k x16 array", partial(on_signal, "filter", "road-50k", 16, "array", False)
    for graph in ("mesh-2k", "mesh-20k"):  # The limit is hardest to meet for a call of 3 ms.
        for form, columns in [("array", 1), ("tensor", 4), ("series", 1), ("shuffled series", 1), ("frame", 4)]:
            yield f"python filter {graph} x{columns} {form}", partial(on_signal, "filter", graph, columns, form, False)
        for form in ("array", "shuffled series"):
            yield f"python filter {graph} x1 {form}, text ids", partial(on_signal, "filter", graph, 1, form, True)
    yield "python upload mesh-20k", partial(upload, "mesh-20k")
    yield "python forward mesh-20k", partial(forward, "mesh-20k", None)
    yield "python forward mesh-20k one row", partial(forward, "mesh-20k", [5])
