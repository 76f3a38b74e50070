"""The service that one would write in Python: a cached gft on Starlette, NumPy and orjson."""

from functools import lru_cache

import numpy as np
import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bench import graphs
from bench.timing import Array


@lru_cache
def basis(edges: bytes) -> tuple[Array, Array]:
    source, target = np.array(orjson.loads(edges)).T
    a = graphs.undirected(max(source.max(), target.max()) + 1, source, target)
    values, u = np.linalg.eigh(graphs.laplacian(a).toarray())
    return values, u


async def gft(request: Request) -> Response:
    fields = orjson.loads(await request.body())
    values, u = basis(orjson.dumps(fields["graph"]["edges"]))
    reply = {"coefficients": np.array(fields["signal"]) @ u, "eigenvalues": values}
    return Response(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


app = Starlette(routes=[Route("/v1/gft", gft, methods=["POST"])])
