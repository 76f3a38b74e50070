"""The short way through an exchange does what http.client would."""

import http.client
import io
import random
import shutil
import socket
import ssl
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import eigenserve as es
from eigenserve._connection import Chunk, Connection

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\nContent-Type: application/x-npz\r\nVary: Accept\r\nX-Id: 1\r\n"
PIECES = [b"\r\n", b"\n", b" ", b"0", b":", b"\xff", b"Connection: close\r\n", b"Transfer-Encoding: chunked\r\n"]


class Trickle(socket.socket):
    """Gives and takes bytes a few at a time."""

    def __init__(self, incoming: bytes, chance: random.Random) -> None:
        super().__init__()
        self.incoming, self.sent, self.chance = io.BytesIO(incoming), b"", chance

    def recv(self, size: int, _: int = 0) -> bytes:
        return self.incoming.read(min(size, self.chance.choice([1, 5, 110, 1000])))

    def recv_into(self, buffer: Any, *_: int) -> int:
        return io.BytesIO(self.recv(len(buffer))).readinto(buffer)

    def sendmsg(self, chunks: Sequence[Chunk]) -> int:  # type: ignore[override]
        whole = b"".join(chunks)
        self.sent += whole[: self.chance.randint(0, len(whole))]
        return len(self.sent)

    def sendall(self, chunk: Chunk) -> None:  # type: ignore[override]
        self.sent += chunk

    def makefile(self, _: str) -> io.BytesIO:  # type: ignore[override]
        return self.incoming


def mangled_replies(chance: random.Random) -> Iterator[bytes]:
    for _ in range(5000):
        reply = HEAD + b"\r\n2\r\nab\r\n0\r\n\r\n"
        for _ in range(chance.randrange(3)):
            at = chance.choice([len(HEAD), chance.randrange(len(reply) + 1)])
            reply = reply[:at] + chance.choice([b"", *PIECES]) + reply[at + chance.choice([0, 0, 1, 200]) :]
        yield reply


def test_any_reply_is_read_as_by_the_standard_library() -> None:
    chance, read = random.Random(1), 0
    for reply in mangled_replies(chance):
        got = want = None
        with Trickle(reply, chance) as source, suppress(OSError, http.client.HTTPException):
            ours = Connection(source).read()
            got = ours.status, ours.headers.get("content-type"), bytes(ours.body), ours.is_last
        with Trickle(reply, chance) as source, suppress(OSError, http.client.HTTPException):
            theirs = http.client.HTTPResponse(source)
            theirs.begin()
            want = theirs.status, theirs.headers.get("content-type"), theirs.read(), theirs.will_close
        assert got == want, reply
        read += got is not None
    assert 1000 < read < 5000


def test_a_write_that_is_interrupted_goes_on() -> None:
    chance = random.Random(1)
    for _ in range(200):
        chunks = [chance.randbytes(chance.choice([0, 1, 3, 70_000])) for _ in range(5)]
        with Trickle(b"", chance) as sink:
            Connection(sink).write(chunks, sum(map(len, chunks)))
            assert sink.sent == b"".join(chunks)


def test_the_servers_own_head_is_the_usual_one(client: es.Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delattr(http.client, "HTTPResponse")
    assert client.spectrum(client.put_graph(np.full((2, 2), 1.25))).eigenvalues.shape == (2,)


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificate")
def test_large_arrays_go_both_ways_over_tls(tmp_path: Path) -> None:
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    values = np.random.default_rng(1).random((50_000, 3))
    with es.local(tls_cert=certificate, tls_key=key) as server:
        with pytest.raises(es.Error, match="certificate"):
            server.get_info()
        with es.Client(server.url, server.key, tls=ssl.create_default_context(cafile=certificate)) as client:
            assert (client.get_array_data(client.put_array(values)).array == values).all()
            assert len(client._transport._idle) == 1
