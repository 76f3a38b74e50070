"""A lean HTTP client: requests are built beforehand and replies parsed afterwards, so only the exchange is timed."""

import io
import socket
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from bench.timing import Array
from eigenserve import _arrays, _form

NPY = "application/x-npy"
NPZ = "application/x-npz"
JSON = "application/json"
MAIN_ARRAYS = ["signal", "coefficients", "output", "labels", "gains", "eigenvectors", "eigenvalues"]


@dataclass(frozen=True)
class File:
    name: str
    data: bytes


def to_json(value: object) -> bytes:
    return orjson.dumps(value, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def to_part(value: object) -> _form.File | bytes:
    """An array as .npy and a sparse matrix as .npz, by the package's writers."""
    if isinstance(value, np.ndarray):
        return _form.File("array.npy", _arrays.npy(value))
    if members := _arrays.sparse(value):
        return _form.File("matrix.npz", _arrays.npz(members))
    if isinstance(value, File):
        return _form.File(value.name, [value.data])
    return value.encode() if isinstance(value, str) else to_json(value)


def request(method: str, path: str, body: bytes = b"", content_type: str = JSON, accept: str = JSON) -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAccept: {accept}\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Call(bytes):
    """A request that remembers its operation and fields, so that they can be sent in another way."""

    operation: str
    fields: dict[str, object]


def call(operation: str, fields: dict[str, object], body: bytes, content_type: str, accept: str) -> Call:
    message = Call(request("POST", f"/v1/{operation}", body, content_type, accept))
    message.operation, message.fields = operation, fields
    return message


def multipart(operation: str, accept: str = NPY, /, **fields: object) -> Call:
    chunks = _form.form({name: to_part(value) for name, value in fields.items()})
    return call(operation, fields, b"".join(chunks), _form.FORM, accept)


def plain(operation: str, **fields: object) -> Call:
    """A request with JSON both ways."""
    return call(operation, fields, to_json(fields), JSON, JSON)


@dataclass(frozen=True)
class Reply:
    """Its body lies in the connection's buffer until the next exchange."""

    head: bytes
    chunks: list[memoryview]

    def header(self, name: str) -> str:
        pairs = (line.split(":", 1) for line in self.head.decode().split("\r\n")[1:])
        return next((value.strip() for key, value in pairs if key.lower() == name.lower()), "")

    def fields(self) -> dict[str, Any]:
        """The members of a JSON reply, or the scalars that come with an array."""
        is_array = self.header("Content-Type") == NPY
        members: dict[str, Any] = orjson.loads(self.header("Eigenserve-Meta") if is_array else b"".join(self.chunks))
        return members

    def array(self, member: str = "") -> Array:
        """A member of a JSON reply, or else the main array."""
        if self.header("Content-Type") not in (NPY, NPZ):
            fields = self.fields()
            return np.array(fields[member or next(name for name in MAIN_ARRAYS if name in fields)], dtype=float)
        loaded = np.load(io.BytesIO(b"".join(self.chunks)))
        array: Array = loaded if isinstance(loaded, np.ndarray) else loaded[member]
        return array


class Connection:
    """One keep-alive connection to a server on this machine."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.buffer = bytearray(b"\0") * (320 << 20)  # The largest reply is a basis of 6,000 nodes.
        self.view = memoryview(self.buffer)
        self.filled = 0

    def exchange(self, message: bytes) -> Reply:
        self.socket.sendall(message)
        self.filled = 0
        end = self._find(b"\r\n\r\n", 0)
        head, start = bytes(self.view[:end]), end + 4
        lower = head.lower() + b"\r"
        if b"\ntransfer-encoding: chunked" in lower:
            chunks = self._chunks(start)
        else:
            length = int(lower.partition(b"\ncontent-length:")[2].partition(b"\r")[0] or 0)
            self._fill(start + length)
            chunks = [self.view[start : start + length]]
        if head[9:10] != b"2":
            raise RuntimeError(f"status {head[9:12].decode()}: {b''.join(chunks).decode()}")
        return Reply(head, chunks)

    def _chunks(self, at: int) -> list[memoryview]:
        chunks: list[memoryview] = []
        while True:
            start = self._find(b"\r\n", at) + 2
            length = int(self.buffer[at:start], 16)
            at = start + length + 2
            self._fill(at)
            if length == 0:
                return chunks
            chunks.append(self.view[start : start + length])

    def _find(self, mark: bytes, start: int) -> int:
        while (at := self.buffer.find(mark, start, self.filled)) < 0:
            self._fill(self.filled + 1)
        return at

    def _fill(self, end: int) -> None:
        while self.filled < end:
            count = self.socket.recv_into(self.view[self.filled :])
            if count == 0:
                raise ConnectionError("the server closed the connection, or its reply overfills the buffer")
            self.filled += count
