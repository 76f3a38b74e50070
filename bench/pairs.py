"""The 32 lowest eigenpairs, cold, against the faster of SciPy's ARPACK and shift-invert."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from bench import graphs
from bench.context import Cases, Context
from bench.timing import Array, Row, distance, fastest, versus

K = 32
TOLERANCE = 1e-9  # the residual that the server guarantees


def factor(matrix: graphs.Sparse) -> Any:  # noqa: ANN401 (SciPy ships no types)
    """SuperLU at its best for a positive definite matrix, several times faster than by its defaults."""
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def shift_invert(lap: graphs.Sparse) -> Array:
    shift = 1e-6
    inverse = LinearOperator(lap.shape, factor(lap + shift * scipy.sparse.eye_array(lap.shape[0])).solve, dtype=float)
    return np.sort(eigsh(lap, K, sigma=-shift, OPinv=inverse, tol=TOLERANCE)[0])


def arpack(flipped: graphs.Sparse, patience: float) -> Array:
    """Finds the top of I − L. It gives up once it cannot be the faster peer, as on roads it would take minutes."""
    deadline = time.perf_counter() + patience

    def product(x: Array) -> Array:
        if time.perf_counter() > deadline:
            raise TimeoutError
        y: Array = flipped @ x
        return y

    return np.sort(1 - eigsh(LinearOperator(flipped.shape, product, dtype=float), K, which="LA", tol=TOLERANCE)[0])


def lowest(name: str, factorable: bool, context: Context) -> Row:
    a = context.graph(name)
    lap = graphs.laplacian(a)
    flipped = (scipy.sparse.eye_array(a.shape[0]) - lap).tocsr()
    peers = [fastest({"SciPy shift-invert": partial(shift_invert, lap)})] if factorable else []
    with suppress(TimeoutError):
        peers.append(fastest({"SciPy ARPACK": partial(arpack, flipped, 1.2 * peers[0].seconds if peers else np.inf)}))
    peer = min(peers, key=lambda timed: timed.seconds)
    ours = context.server.cold(a, "spectrum", k=K, vectors=True)
    u = ours.result.array()
    residual = np.linalg.norm(lap @ u - u * peer.result, axis=0).max()
    return versus(ours, peer, max(residual, distance(u.T @ u, np.eye(K))), 1e-8)


def cases() -> Cases:
    for name in ["minnesota", "4elt", "luxembourg_osm", "mesh-2k", "mesh-50k", "road-50k", "knn2d-50k", "knn3d-30k"]:
        yield f"pairs {name}", partial(lowest, name, True)
    # A factor of these is nearly dense, and takes far longer than ARPACK.
    for name in ["pubmed", "facebook_pages", "powerlaw-3k", "powerlaw-30k"]:
        yield f"pairs {name}", partial(lowest, name, False)
