"""Kept connections, and trying again."""

import http.client
import os
import ssl
import time
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from urllib.parse import urlsplit

from eigenserve._connection import Chunk, Connection, Response, connect
from eigenserve._error import Error

Headers = tuple[tuple[str, str], ...]


class Transport:
    """Sends requests to one server, from any number of threads."""

    def __init__(self, url: str, key: str | None, retries: int, tls: ssl.SSLContext | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise Error("invalid", "give an address such as http://localhost:8080, and any key as key", "url")
        self._url, self._host, self._prefix, self._retries = url, parts.netloc, parts.path.rstrip("/"), retries
        self._tls = (tls or ssl.create_default_context()) if parts.scheme == "https" else None
        self._headers = (("Host", parts.netloc), *([("Authorization", f"Bearer {key}")] if key else []))
        self._idle: deque[Connection] = deque()
        self._process = os.getpid()
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)

    def send(self, method: str, path: str, headers: Headers = (), body: Sequence[Chunk] = ()) -> Response:
        """Returns a success. A proxy's 502 is tried again only once: the request may be what ended the replica."""
        size, retries, cut_off = sum(map(len, body)), self._retries, False
        request = [_head(method, self._prefix + path, self._headers + headers, size), *body]
        while (response := self._exchange(request, size)).status >= 300:
            gone = response.status == HTTPStatus.BAD_GATEWAY and not cut_off
            if retries <= 0 or not (gone or response.status == HTTPStatus.SERVICE_UNAVAILABLE):
                raise response.error()
            retries, cut_off = retries - 1, cut_off or gone
            seconds = response.headers.get("retry-after", "")
            time.sleep(int(seconds) if seconds.isdecimal() else 1)
        return response

    def _exchange(self, request: Sequence[Chunk], size: int) -> Response:
        connection = None
        try:
            connection = self._kept() or connect(self._host, self._tls)
            connection.write(request, size)
            response = connection.read()
        except BaseException as failure:
            if connection:
                connection.close()  # Hanging up cancels the work, so Ctrl-C does.
            if isinstance(failure, OSError | http.client.HTTPException):
                raise Error("unreachable", f"no answer from {self._url}: {failure}") from failure
            raise
        if response.is_last:
            connection.close()
        else:
            self._idle.append(connection)
        return response

    def _kept(self) -> Connection | None:
        if self._process != os.getpid():  # A forked child would read its parent's replies.
            self.close()
            self._process = os.getpid()
        try:
            while not (connection := self._idle.pop()).is_open():
                connection.close()
        except IndexError:
            return None
        return connection


@lru_cache(256)
def _head(method: str, path: str, headers: Headers, size: int) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", f"Content-Length: {size}", *map(": ".join, headers)]
    if not "".join(lines).isprintable():
        raise Error("invalid", "the key or the media type has a line end or a control character; strip it")
    return "\r\n".join([*lines, "\r\n"]).encode()


def _close_all(connections: deque[Connection]) -> None:
    with suppress(IndexError):
        while True:
            connections.pop().close()
