"""Positional encodings of many molecules in one call, against a NumPy loop and PyG's transform."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse
import torch

from bench import wire
from bench.context import Cases, Context
from bench.graphs import molecule
from bench.timing import Array, Indices, Row, distance, fastest, versus

K = 8
TIMES = np.array([0.5, 1, 2, 4])


def molecules(context: Context, name: str) -> list[Indices]:
    """Each molecule's bonds, as [2][m]."""
    if name != "mutag":
        rng = context.random("molecules")
        return [molecule(rng) for _ in range(int(name))]
    union = context.graph("mutag_union")
    count, labels = scipy.sparse.csgraph.connected_components(union)
    return [np.array(scipy.sparse.triu(union[labels == i][:, labels == i]).coords) for i in range(count)]


def walk_matrix(bonds: Indices) -> Array:
    """D^−1/2 A D^−1/2, which is I − L, and whose powers have the diagonals of those of D⁻¹A."""
    n = bonds.max() + 1
    a = np.zeros((n, n))
    a[bonds[0], bonds[1]] = a[bonds[1], bonds[0]] = 1
    scale = a.sum(axis=1) ** -0.5
    a *= scale * scale[:, None]
    return a


def eigenvectors(bonds: Indices) -> Array:
    return np.linalg.eigh(-walk_matrix(bonds))[1][:, 1 : K + 1]


def random_walk(bonds: Indices) -> Array:
    powers = [walk_matrix(bonds)]
    for _ in range(K - 1):
        powers.append(powers[-1] @ powers[0])
    return np.array([power.diagonal() for power in powers]).T


def heat(bonds: Indices) -> Array:
    values, u = np.linalg.eigh(walk_matrix(bonds))
    return np.asarray(u**2 @ np.exp(np.outer(values - 1, TIMES)))


def eigenvector_distance(bonds: Indices, got: Array, want: Array) -> float:
    """How far got's columns are from orthonormal eigenvectors with the eigenvalues of want's."""
    walk = walk_matrix(bonds)
    values = np.sum(want * (walk @ want), axis=0)
    return max(float(np.abs(walk @ got - got * values).max()), distance(got.T @ got, np.eye(K)))


def pyg_transform(batch: list[Indices]) -> Callable[[], list[Array]]:
    from torch_geometric.data import Data
    from torch_geometric.transforms import AddLaplacianEigenvectorPE

    transform = AddLaplacianEigenvectorPE(K, is_undirected=True)
    data = [Data(edge_index=torch.from_numpy(np.c_[b, b[::-1]]).long(), num_nodes=int(b.max()) + 1) for b in batch]
    return lambda: [transform(graph).laplacian_eigenvector_pe.numpy() for graph in data]


def encode(kind: str, name: str, against_pyg: bool, context: Context) -> Row:
    batch = molecules(context, name)
    encoder = {"laplacian": eigenvectors, "random_walk": random_walk, "heat": heat}[kind]
    peer = fastest({"PyG": pyg_transform(batch)} if against_pyg else {"NumPy loop": lambda: list(map(encoder, batch))})
    listed = [{"edges": bonds.T.tolist()} for bonds in batch]
    size = {"times": TIMES} if kind == "heat" else {"k": K}
    ours = context.server.warm(wire.plain("encode", graphs=listed, kind=kind, **size))
    got = [np.array(item["encoding"]) for item in ours.result.fields()["items"]]
    errors = (
        map(eigenvector_distance, batch, got, peer.result) if kind == "laplacian" else map(distance, got, peer.result)
    )
    tolerance, goal = (1e-5, 10) if against_pyg else (1e-10, 2)
    return versus(ours, peer, max(errors) if len(got) == len(batch) else np.inf, tolerance, goal, "JSON both ways")


def cases() -> Cases:
    yield "encode laplacian mutag", partial(encode, "laplacian", "mutag", False)
    for kind in ["laplacian", "random_walk", "heat"]:
        yield f"encode {kind} 4000 molecules", partial(encode, kind, "4000", False)
    yield "encode laplacian 4000 molecules against PyG", partial(encode, "laplacian", "4000", True)
