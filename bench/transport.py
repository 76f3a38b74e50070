"""The other ways in: JSON bodies, the Go client, and many small requests under wrk."""

import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import orjson
import scipy.sparse

from bench import filters, fourier, wire
from bench.chebyshev import Recurrence
from bench.context import ROOT, Cases, Context, SkipError
from bench.server import free_port, listening
from bench.timing import Array, Row, Timed, distance, fastest, versus


def through_json(context: Context, operation: str, x: Array, fields: dict[str, object]) -> Timed[Array]:
    timed = context.server.warm(wire.plain(operation, signal=x, **fields))
    return Timed(timed.seconds, timed.result.array("coefficients" if operation == "gft" else "signal"))


def through_go(context: Context, operation: str, x: Array, fields: dict[str, object]) -> Timed[Array]:
    """The client's own encoding and decoding count."""
    command = [str(context.binary("goclient", "build", "./bench/goclient")), str(context.server.port), operation]
    output = subprocess.run(command, input=wire.to_json({"signal": x, **fields}), stdout=subprocess.PIPE, check=True)
    reply = orjson.loads(output.stdout)
    return Timed(reply["seconds"], np.array(reply["result"]))


WAYS = {"json": through_json, "go-client": through_go}


def polynomial(way: str, name: str, columns: int, context: Context) -> Row:
    a, (coefficients, fields) = context.graph(name), filters.degree_30(context)
    x, recurrence = context.signal(a.shape[0], columns), Recurrence(a)
    peer = fastest({filters.PEER: lambda: recurrence.apply(coefficients, x)})
    ours = WAYS[way](context, "filter", x, {"graph": context.server.upload(a), **fields})
    return versus(ours, peer, distance(ours.result, peer.result), 1e-10)


def cached_gft(way: str, name: str, context: Context) -> Row:
    graph, u = fourier.cached_basis(context, name)
    x = context.signal(len(u), 16)
    peer = fastest({"NumPy, U in memory": lambda: u.T @ x})
    ours = WAYS[way](context, "gft", x, {"graph": graph})
    return versus(ours, peer, distance(ours.result, peer.result), 1e-11)


def seconds_a_request(context: Context, port: int, body: bytes) -> float:
    script = context.folder / "post.lua"
    script.write_text(f'wrk.method = "POST"\nwrk.body = [==[{body.decode()}]==]\n')
    for duration in ["1s", "2s"]:  # The first run fills every worker's cache.
        command = ["wrk", "-t1", "-c16", "-d", duration, "-s", str(script), f"http://127.0.0.1:{port}/v1/gft"]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(f"requests failed under wrk: {output}")
    return 1 / float(output.partition("Requests/sec:")[2].split()[0])


def under_load(name: str, context: Context) -> Row:
    if not shutil.which("wrk"):
        raise SkipError("wrk is not installed")
    a = context.graph(name)
    edges = np.column_stack(scipy.sparse.triu(a).coords)
    body = wire.to_json({"graph": {"edges": edges}, "signal": context.signal(a.shape[0])})
    message, port = wire.request("POST", "/v1/gft", body), free_port()
    uvicorn = [sys.executable, "-m", "uvicorn", "bench.peer_app:app", "--app-dir", str(ROOT), "--port", str(port)]
    with listening(["env", "MKL_NUM_THREADS=1", *uvicorn, "--workers", "2", "--log-level", "error"], port):
        connection = wire.Connection(port)
        with connection.socket:
            want = connection.exchange(message)
        theirs = seconds_a_request(context, port, body)
    got = context.server.send(message).array("coefficients")
    error = fourier.energy_distance(want.array("eigenvalues"), got, want.array("coefficients"))
    ours = seconds_a_request(context, context.server.port, body)
    peer = "two uvicorn workers" + (" on uvloop" if find_spec("uvloop") else "")
    return Row(ours, theirs, peer, error, 1e-9, note=f"{1 / ours:,.0f} against {1 / theirs:,.0f} requests/s")


def cases() -> Cases:
    for way in WAYS:
        for name, columns in [("mesh-2k", 1), ("4elt", 16), ("knn3d-30k", 1), ("powerlaw-50k", 16)]:
            yield f"{way} filter degree-30 {name} x{columns}", partial(polynomial, way, name, columns)
        yield f"{way} gft cached mesh-2500 x16", partial(cached_gft, way, "mesh-2500")
    for name in ["mesh-34", "mesh-500"]:
        yield f"wrk gft inline {name}", partial(under_load, name)
