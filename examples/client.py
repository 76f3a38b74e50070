"""Denoises a signal on a stored graph: python examples/client.py [URL]"""

import io
import json
import sys
from pathlib import Path

import numpy as np
import requests

URL = sys.argv[1] if len(sys.argv) > 1 else "http://localhost:8080"
HERE = Path(__file__).parent


def call(operation: str, files: dict[str, tuple[str, bytes]], accept: str, **fields: object) -> requests.Response:
    data = {name: json.dumps(value) for name, value in fields.items()}
    reply = requests.post(f"{URL}/v1/{operation}", files=files, data=data, headers={"Accept": accept}, timeout=60)
    if not reply.ok:
        sys.exit(reply.json()["detail"])
    return reply


graph = call("graphs", {"graph": ("roads.mtx", (HERE / "roads.mtx").read_bytes())}, "application/json").json()

noisy = np.loadtxt(HERE / "noisy.csv", skiprows=1)
np.save(signal := io.BytesIO(), noisy)
reply = call(
    "filter",
    {"signal": ("signal.npy", signal.getvalue())},
    "application/x-npy",
    graph=graph["id"],
    laplacian="combinatorial",
    filter={"kind": "heat", "tau": 1},
)
smooth = np.load(io.BytesIO(reply.content))

print(reply.headers["Eigenserve-Meta"])
print(f"mean {noisy.mean():.6f} -> {smooth.mean():.6f}, deviation {noisy.std():.6f} -> {smooth.std():.6f}")
