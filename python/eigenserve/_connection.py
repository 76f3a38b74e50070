"""One connection, which carries one exchange at a time.

Each step that runs between two calls finds the caches cold, and takes several times what a loop over it would suggest.
So the usual exchange takes few steps, and http.client reads every other reply.
"""

import http.client
import io
import json
import re
import select
import socket
import ssl
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenserve._error import Error

Chunk = bytes | memoryview

ARCHIVE = "application/x-npz"
_CONNECT_SECONDS = 10
_JOINED_BYTES = 64 << 10
_MOST_CHUNKS = 1024  # IOV_MAX on Linux and macOS
_FIRST_BYTES = 32 << 10
_USUAL_HEAD = re.compile(  # with no field that could bear on the body or the connection
    rb"HTTP/1\.1 (200 OK|201 Created)\r\nContent-Length: (\d{1,12})\r\nContent-Type: (application/(?:x-npz|json))\r\n"
    rb"(?:(?:Date|Eigenserve-Meta|Location|Server-Timing|Vary|X-[\w-]+): [ -~]*\r\n){0,16}\r\n"
)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # under names in lower case
    body: memoryview
    is_last: bool = False  # of its connection

    def error(self) -> Error:
        """The failure, whether the server explains it or a proxy."""
        try:
            problem = json.loads(bytes(self.body))
            return Error(problem["code"], problem["detail"], problem.get("field", ""), self.status)
        except (ValueError, KeyError, TypeError):
            text = bytes(self.body[:200]).decode(errors="replace")
            return Error("unreachable", f"status {self.status}, not from Eigenserve: {text}", "", self.status)


def connect(host: str, tls: ssl.SSLContext | None) -> "Connection":
    opener = (
        http.client.HTTPSConnection(host, timeout=_CONNECT_SECONDS, context=tls)
        if tls
        else http.client.HTTPConnection(host, timeout=_CONNECT_SECONDS)
    )
    opener.connect()
    opener.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    opener.sock.settimeout(None)  # The server has the deadline.
    return Connection(opener.sock)


class Connection:
    def __init__(self, connected: socket.socket) -> None:
        self._socket, self.close = connected, connected.close
        self._gathers = hasattr(connected, "sendmsg") and not isinstance(connected, ssl.SSLSocket)
        if hasattr(select, "poll"):
            poll = select.poll()
            poll.register(connected, select.POLLIN)
            self._readable: Any = partial(poll.poll, 0)
        else:  # Windows, where select takes a descriptor of any number
            self._readable = lambda: select.select([connected], [], [], 0)[0]

    def is_open(self) -> bool:
        """An idle connection has nothing to read until the server closes it."""
        return not self._readable()

    def write(self, chunks: Sequence[Chunk], size: int) -> None:
        """In one system call if it can, since each wakes the server. http.client would send the head apart."""
        try:
            if size <= _JOINED_BYTES:
                self._socket.sendall(b"".join(chunks))
                return
            sent = self._socket.sendmsg(chunks[:_MOST_CHUNKS]) if self._gathers else 0
            for chunk in chunks:
                if sent < len(chunk):
                    self._socket.sendall(memoryview(chunk)[max(sent, 0) :])
                sent -= len(chunk)
        except (ConnectionError, ssl.SSLEOFError):
            pass  # A server that refuses a body stops reading, and says why.

    def read(self) -> Response:
        """Reads straight into the memory that the reply's arrays will keep."""
        start = self._socket.recv(_FIRST_BYTES)
        if head := _USUAL_HEAD.match(start):
            status, size, kind = int(head[1][:3]), int(head[2]), head[3].decode()
            body = _fill(size, start[head.end() :][:size], self._socket.recv_into)
            return Response(status, {"content-type": kind}, body)
        with http.client.HTTPResponse(_Begun(start, self._socket)) as answer:  # type: ignore[arg-type]
            answer.begin()
            body = _fill(answer.length, b"", answer.readinto) if answer.length else memoryview(bytearray(answer.read()))
        fields = {name.lower(): value for name, value in answer.headers.items()}
        return Response(answer.status, fields, body, answer.will_close)


def _fill(size: int, start: bytes, read_into: Any) -> memoryview:
    body, filled = np.empty(size, np.uint8).data, len(start)
    body[:filled] = start
    while filled < size:
        if not (count := read_into(body[filled:])):
            raise ConnectionError("the reply is cut short")
        filled += count
    return body


class _Begun(io.RawIOBase):
    """For http.client: a socket whose first bytes have been read."""

    def __init__(self, start: bytes, rest: socket.socket) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.recv_into(buffer)
