"""A multipart body whose chunks are views of its arrays."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from eigenserve._connection import Chunk

_BOUNDARY = os.urandom(16).hex()
FORM = f"multipart/form-data; boundary={_BOUNDARY}"
_END = f"\r\n--{_BOUNDARY}--\r\n".encode()


class File(NamedTuple):
    name: str
    chunks: Sequence[Chunk]


def form(parts: Mapping[str, File | bytes]) -> list[Chunk]:
    body: list[Chunk] = []
    for name, part in parts.items():
        if isinstance(part, File):
            body += _part_head(name, part.name), *part.chunks
        else:
            body += _part_head(name, None), part
    body.append(_END)
    body[0] = body[0][2:]  # No line ends before the first boundary.
    return body


@lru_cache(256)
def _part_head(name: str, file: str | None) -> bytes:
    names = f'name="{_quoted(name)}"' + ("" if file is None else f'; filename="{_quoted(file)}"')
    return f"\r\n--{_BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode(errors="replace")


def _quoted(name: str) -> str:
    return name if name.isidentifier() else "".join(c if c.isalnum() or c == "." else "_" for c in name)
