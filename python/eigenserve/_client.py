"""One method for each route of the API."""

import json
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from eigenserve import _progress, _reply
from eigenserve._arrays import is_a, is_pandas
from eigenserve._connection import ARCHIVE, Response
from eigenserve._error import Error
from eigenserve._form import FORM
from eigenserve._http import Transport
from eigenserve._reply import Reply
from eigenserve._request import multipart, reference

if TYPE_CHECKING:
    import torch

_BINARY = "application/x-npz, application/json;q=0.5"
# Work that outlasts the wait becomes a job. A look at it every tenth of a second then adds under 5% to the call.
_WAIT_SECONDS, _POLL_SECONDS = 2, 0.1
_FORM_HEADERS = (("Content-Type", FORM), ("Prefer", f"respond-async, wait={_WAIT_SECONDS}"))
_TAKE_BATCH = ("forward", "train", "encode")

_Self = TypeVar("_Self", bound="Client")


class Client:
    """Calls one service, from any number of threads.

    An operation takes the graph and then the API's fields by keyword, and returns the reply's fields as attributes.
    A graph is a stored one, a SciPy or NumPy matrix, a NetworkX graph, a pandas table of edges, PyG's ``Data`` or
    ``edge_index``, a dict in the API's form, or a path. With ``accept="image/png"`` or another media type, the
    reply's bytes are in ``content``. Every failure is an ``Error``.

    Args:
        url: Where the service is.
        key: Its bearer key, if it needs one.
        retries: How often a 503 is tried again, each time after its ``Retry-After``.
        progress: Whether long work shows a bar, as it does by default in a terminal or a notebook; or a function
            that is given the state of the job.
        tls: For a private certificate authority.
    """

    def __init__(
        self,
        url: str = "http://localhost:8080",
        key: str | None = None,
        *,
        retries: int = 5,
        progress: bool | Callable[[Reply], object] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._transport = Transport(url, key, retries, tls)
        self.url, self.key, self.progress = url, key, progress

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def close(self) -> None:
        """Closes the kept connections."""
        self._transport.close()

    def laplacian(self, graph: Any = None, **fields: Any) -> Reply:
        """The Laplacian's ``shape``, ``rows``, ``cols`` and ``values``."""
        return self.call("laplacian", graph, **fields)

    def spectrum(self, graph: Any = None, **fields: Any) -> Reply:
        """All ``eigenvalues``, or ``k`` of them; with ``vectors=True``, also ``eigenvectors``."""
        return self.call("spectrum", graph, **fields)

    def gft(self, graph: Any = None, **fields: Any) -> Reply:
        """The Fourier ``coefficients`` of ``signal``, and their ``eigenvalues``."""
        return self.call("gft", graph, **fields)

    def igft(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``signal`` that has these ``coefficients``."""
        return self.call("igft", graph, **fields)

    def convolve(self, graph: Any = None, **fields: Any) -> Reply:
        """The convolution of ``signal`` with ``kernel``, as ``signal``."""
        return self.call("convolve", graph, **fields)

    def filter(self, graph: Any = None, **fields: Any) -> Reply:
        """``signal`` through a ``filter``, such as ``{"kind": "heat", "tau": 1}``."""
        return self.call("filter", graph, **fields)

    def analyze(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``coefficients`` of ``signal`` in each band of a ``bank``."""
        return self.call("analyze", graph, **fields)

    def synthesize(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``signal`` that has these ``coefficients`` in a ``bank``."""
        return self.call("synthesize", graph, **fields)

    def response(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``gains`` of a ``filter``, a ``bank`` or a ``model``'s filters at ``lambdas``."""
        return self.call("response", graph, **fields)

    def interpolate(self, graph: Any = None, **fields: Any) -> Reply:
        """``signal`` with its gaps, which are NaN, filled."""
        return self.call("interpolate", graph, **fields)

    def denoise(self, graph: Any = None, **fields: Any) -> Reply:
        """``signal`` without its noise, with the ``noise`` that it had and its ``outliers``."""
        return self.call("denoise", graph, **fields)

    def cluster(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``labels`` of ``k`` clusters, or of as many as the graph has."""
        return self.call("cluster", graph, **fields)

    def encode(self, graph: Any = None, **fields: Any) -> Reply:
        """A positional ``encoding`` of some ``kind``. With ``graphs``, graph i has the rows ``ptr[i]:ptr[i+1]``."""
        return self.call("encode", graph, **fields)

    def fit(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``filter`` that best turns ``signal`` into ``target``."""
        return self.call("fit", graph, **fields)

    def forward(self, graph: Any = None, **fields: Any) -> Reply:
        """The ``output`` of a ``model`` for ``features``, at all nodes or at ``rows``."""
        return self.call("forward", graph, **fields)

    def train(self, graph: Any = None, **fields: Any) -> Reply:
        """A stored ``model`` and its ``metrics``, from ``features`` and ``labels`` or ``targets``."""
        return self.call("train", graph, **fields)

    def export(self, net: "torch.nn.Module", *inputs: Any, name: str | None = None, **keywords: Any) -> Reply:
        """Stores a torch module as a model, if the server reproduces its output.

        Args:
            net: It runs in evaluation mode, and is left as it was.
            inputs: The arguments of its ``forward``: the features, the graph, and any edge weights and batch;
                or one ``Data``. ``keywords`` are further arguments.
            name: A name to point at the model.

        Raises:
            Error: With the module at fault as ``field``, if the layers cannot express it.
        """
        from eigenserve._export import export  # It needs torch.

        return export(self, net, inputs, keywords, name)

    def put_graph(self, graph: Any = None, **fields: Any) -> Reply:
        """Stores a graph, the graph of ``points``, or ``base`` with the edges ``add`` and without ``remove``."""
        return self.call("graphs", _path(graph), **fields)

    def put_array(self, array: Any, **fields: Any) -> Reply:
        """Stores an array, which then stands wherever one does."""
        return self.call("arrays", array=_path(array), **fields)

    def put_model(self, layers: Any, **fields: Any) -> Reply:
        """Stores ``layers`` with ``weights``, if they give ``expected`` for ``graph`` and ``features``."""
        return self.call("models", layers=_path(layers), **fields)

    def put_name(self, name: str, target: Reply | str) -> Reply:
        """Points a name at a stored object."""
        body = json.dumps({"id": reference(target, "model")}).encode()
        return _reply.read(self._transport.send("PUT", _route("names", name), (), [body]))

    def get_graph(self, graph: Reply | str) -> Reply:
        """The counts of a stored graph."""
        return self._ask("GET", _route("graphs", graph))

    def get_nodes(self, graph: Reply | str) -> Reply:
        """The ``nodes`` of a stored graph, in row order."""
        return self._ask("GET", _route("graphs", graph) + "/nodes")

    def get_array(self, array: Reply | str) -> Reply:
        """The ``shape`` and ``dtype`` of a stored array."""
        return self._ask("GET", _route("arrays", array))

    def get_array_data(self, array: Reply | str) -> Reply:
        """The values of a stored array, as ``array``."""
        return self._ask("GET", _route("arrays", array) + "/data", _BINARY)

    def get_model(self, model: Reply | str) -> Reply:
        """The ``layers`` and sizes of a stored model."""
        return self._ask("GET", _route("models", model))

    def get_model_weights(self, model: Reply | str) -> bytes:
        """The tensors of a stored model, for ``safetensors.torch.load``."""
        return bytes(self._transport.send("GET", _route("models", model) + "/weights").body)

    def get_name(self, name: str) -> Reply:
        """The ``id`` and ``kind`` of what a name points at."""
        return self._ask("GET", _route("names", name))

    def get_info(self) -> Reply:
        """The server's ``version`` and ``limits``."""
        return self._ask("GET", "/v1/info")

    def list_graphs(self) -> Iterator[Reply]:
        """Every stored graph."""
        return self._list("graphs")

    def list_arrays(self) -> Iterator[Reply]:
        """Every stored array."""
        return self._list("arrays")

    def list_models(self) -> Iterator[Reply]:
        """Every stored model."""
        return self._list("models")

    def list_names(self) -> Iterator[Reply]:
        """Every name."""
        return self._list("names")

    def delete_graph(self, graph: Reply | str) -> None:
        """Deletes a stored graph."""
        self._ask("DELETE", _route("graphs", graph))

    def delete_array(self, array: Reply | str) -> None:
        """Deletes a stored array."""
        self._ask("DELETE", _route("arrays", array))

    def delete_model(self, model: Reply | str) -> None:
        """Deletes a stored model."""
        self._ask("DELETE", _route("models", model))

    def delete_name(self, name: str) -> None:
        """Deletes a name, and leaves its object."""
        self._ask("DELETE", _route("names", name))

    def get_job(self, job: Reply | str) -> Reply:
        """The ``status`` and ``progress`` of a job."""
        return self._ask("GET", _route("jobs", job))

    def get_job_result(self, job: Reply | str) -> Reply:
        """The reply of a job that has ended."""
        return self._ask("GET", _route("jobs", job) + "/result")

    def cancel_job(self, job: Reply | str) -> Reply:
        """Cancels a job."""
        return self._ask("DELETE", _route("jobs", job))

    def call(self, operation: str, graph: Any = None, *, accept: str = _BINARY, **fields: Any) -> Reply:
        """Posts to ``/v1/<operation>``, and waits for the reply. Ctrl-C cancels the work."""
        stored = reference(graph)
        if stored is None:
            fields = {"graph": graph, **fields}
            if operation in _TAKE_BATCH and is_a(graph, "torch_geometric.data", "Batch"):
                fields.setdefault("batch", graph.batch)
        headers = (("Accept", accept), *_FORM_HEADERS)
        response = self._transport.send("POST", _target(operation, stored), headers, multipart(fields))
        if response.status == 202:
            response = self._await(_reply.read(response))
        if any(map(is_pandas, fields.values())) and response.headers.get("content-type") == ARCHIVE:
            return _relabel()(operation, fields, *_reply.archive(response.body))
        return _reply.read(response)

    def _await(self, job: Reply) -> Response:
        bar = _progress.Bar()
        shown = _progress.is_watched() if self.progress is None else self.progress
        try:
            while job.status in ("queued", "running"):
                if shown:
                    (shown if callable(shown) else bar.show)(job)
                time.sleep(_POLL_SECONDS)
                job = self.get_job(job)
        except BaseException:
            with suppress(Error):  # If this fails too, the job runs on and expires.
                self.cancel_job(job)
            raise
        finally:
            bar.clear()
        if job.status == "cancelled":
            raise Error("cancelled", f"the job {job.id} was cancelled")
        return self._transport.send("GET", _route("jobs", job) + "/result")

    def _ask(self, method: str, path: str, accept: str = "*/*") -> Reply:
        return _reply.read(self._transport.send(method, path, (("Accept", accept),)))

    def _list(self, kind: str) -> Iterator[Reply]:
        query: str | None = ""
        while query is not None:
            page = vars(self._ask("GET", f"/v1/{kind}{query}"))
            yield from (Reply(**item) for item in page[kind])
            query = "?after=" + quote(page["next"]) if page.get("next") else None


@lru_cache(256)
def _target(operation: str, graph: str | None) -> str:
    """A proxy can route by the graph."""
    return f"/v1/{quote(operation)}" + ("" if graph is None else f"?graph={quote(graph, safe='')}")


@cache
def _relabel() -> Callable[..., Reply]:
    from eigenserve._labels import relabel  # It needs pandas.

    return relabel


def _route(kind: str, target: Reply | str) -> str:
    return f"/v1/{kind}/{quote(reference(target, 'model') or '-', safe='')}"


def _path(value: Any) -> Any:
    """What is being stored cannot be an id."""
    return Path(value) if isinstance(value, str) else value
