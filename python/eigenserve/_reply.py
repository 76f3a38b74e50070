"""A reply's fields as attributes."""

import io
import json
import struct
from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from eigenserve._connection import ARCHIVE, Response

Fields = dict[str, Any]


class Reply(SimpleNamespace):
    """The fields of a reply, under the API's names. ``vars(reply)`` has them as a dict.

    Arrays are NumPy's, or pandas' where the call had a pandas object keyed by node. The reply about a stored
    object has ``id``, and stands for that object in any call.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in (fields := vars(self)):
            raise AttributeError(f"this reply has no {name!r}; it has {', '.join(fields)}")
        return fields[name]


class Deferred(Reply):
    """Reads its fields other than arrays when one is asked for: the ids of the nodes can take longer than the call."""

    __slots__ = ("_rest",)

    def __init__(self, arrays: Fields, rest: Callable[[], Fields]) -> None:
        super().__init__(**arrays)
        self._rest = rest

    @property
    def __dict__(self) -> Fields:  # type: ignore[override]
        fields: Fields = super().__dict__
        for name, value in self._rest().items():
            fields.setdefault(name, value)
        self._rest = dict
        return fields

    def __repr__(self) -> str:
        return repr(Reply(**vars(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Reply, (), vars(self)


def read(response: Response) -> Reply:
    kind = response.headers.get("content-type", "").partition(";")[0]
    if kind == ARCHIVE:
        return Deferred(*archive(response.body))
    if kind == "application/json":
        return Reply(**json.loads(bytes(response.body)))
    return Reply(content=bytes(response.body), **json.loads(response.headers.get("eigenserve-meta", "{}")))


def archive(body: memoryview) -> tuple[Fields, Callable[[], Fields]]:
    """The server stores its members plain and aligned, with meta.json last, so the arrays stay where they are."""
    arrays: Fields = {}
    at = 0
    while True:
        size, name_length, extra_length = struct.unpack_from("<IHH", body, at + 22)  # of a local file header
        name = body[at + 30 : at + 30 + name_length].tobytes()
        at += 30 + name_length + extra_length
        if name == b"meta.json":
            return arrays, partial(_meta, body[at : at + size])
        start = at + 10 + struct.unpack_from("<H", body, at + 8)[0]  # after the header of .npy 1.0
        member, shape, dtype = _layout(name, body[at + 8 : start].tobytes())
        arrays[member] = array = np.ndarray(shape, dtype, body, start)
        at = start + array.nbytes


@lru_cache(256)
def _layout(name: bytes, header: bytes) -> tuple[str, tuple[int, ...], np.dtype[Any]]:
    shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
    return name.decode().removesuffix(".npy"), shape, dtype


def _meta(text: memoryview) -> Fields:
    fields: Fields = json.loads(str(text, "utf-8"))
    if labels := fields.get("labels"):  # A classifier's may be text, so they are no member.
        fields["labels"] = np.array(labels, None if len(set(map(type, labels))) == 1 else object)
    return fields
