"""Each library's graphs and arrays mean what they mean there."""

import copy
import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch_geometric.data import Batch, Data

import eigenserve as es
from eigenserve._arrays import npz

A = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 3, 0], [0, 0, 0, 0]], float)
X = np.arange(8.0).reshape(4, 2) ** 2
HEAT: dict[str, Any] = {"filter": {"kind": "heat", "tau": 0.5}, "laplacian": "combinatorial", "method": "exact"}
SMOOTH = scipy.linalg.expm(-0.5 * (np.diag(A.sum(1)) - A)) @ X
ARCS = torch.tensor(A).nonzero().T


def named(labels: list[Any]) -> Any:
    return nx.relabel_nodes(nx.from_numpy_array(A), dict(enumerate(labels)))


def test_every_form_of_a_graph_has_one_id(client: es.Client, tmp_path: Path) -> None:
    scipy.sparse.save_npz(path := tmp_path / 'a "b"\n.npz', scipy.sparse.csr_array(A))
    forms = [
        *(A, A.astype(int), torch.tensor(A), torch.tensor(A).to_sparse_csr(), pd.DataFrame(A).iloc[:, ::-1]),
        *(scipy.sparse.coo_matrix(A), scipy.sparse.lil_array(A), path, str(path), {"adjacency": A}),
        *(nx.from_numpy_array(A), nx.from_numpy_array(A, create_using=nx.DiGraph)),
        Data(edge_index=ARCS, edge_weight=torch.tensor(A[A > 0]), num_nodes=4),
        Data(adj_t=torch.tensor(A).to_sparse_csr(), num_nodes=4),
    ]
    want = client.put_graph({"edges": [[0, 1, 2], [1, 2, 1], [2, 2, 3]], "num_nodes": 4}).id
    assert [client.put_graph(form).id for form in forms] == [want] * len(forms)
    assert client.put_graph(pd.DataFrame({"weight": [2, 1, 3], "u": [0, 1, 2], "v": [1, 2, 2]}), num_nodes=4).id == want
    bare = client.put_graph(A > 0).id
    assert client.put_graph(Data(edge_index=ARCS, num_nodes=4)).id == client.put_graph(ARCS, num_nodes=4).id == bare
    assert client.put_graph(nx.from_numpy_array(A), weight="none").id == bare
    assert client.put_graph(pd.DataFrame([[0, 1], [1, 2], [2, 2]]), num_nodes=4).id == bare


def test_what_the_server_refuses_in_a_file_it_refuses_in_an_object(client: es.Client) -> None:
    with pytest.raises(es.Error) as refusal:
        client.put_graph(nx.DiGraph([(0, 1)]))
    assert (refusal.value.code, refusal.value.status) == ("asymmetric", 422)
    with pytest.raises(es.Error, match="flow"):
        client.put_graph(nx.path_graph(3), weight="flow")
    with pytest.raises(es.Error, match="cannot be sent") as refusal:
        client.filter(A, signal=object(), **HEAT)
    assert refusal.value.field == "signal"


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.asfortranarray,
        np.ndarray.tolist,
        scipy.sparse.csc_array,
        lambda x: x.astype(">i4"),
        lambda x: x.repeat(2, 0)[::2],
        lambda x: torch.tensor(x, requires_grad=True),
        lambda x: dict(enumerate(x)),
    ],
)
def test_every_form_of_an_array_gives_one_result(form: Any, client: es.Client) -> None:
    signal = client.filter(A, signal=form(X), **HEAT).signal
    assert_allclose(signal, SMOOTH, atol=1e-12)
    assert signal.flags.writeable and signal.flags.aligned


def test_numpy_reads_our_archives_but_for_their_checksums(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(zipfile.ZipExtFile, "_update_crc", lambda *_: None)
    arrays = {"a": X.T, "b": np.array(["é", "bc"]), "c": np.array(3), "d": np.zeros((0, 2))}
    loaded = np.load(io.BytesIO(b"".join(npz(arrays))))
    for name, array in arrays.items():
        assert_array_equal(loaded[name], array, strict=True)


@pytest.mark.parametrize(
    "labels",
    [[0, 1, 2, 3], [3, 1, 0, 2], [10, -4, 7, 2**40], ["b", "007", "e\u0301", "=a,"], [(0, 0), (0, 1), (1, 0), (1, 1)]],
)
def test_a_frame_keyed_by_node_comes_back_as_it_went(labels: list[Any], client: es.Client) -> None:
    graph, order = client.put_graph(named(labels)), [2, 0, 3, 1]
    index = pd.Index(labels)
    frame, want = (pd.DataFrame(x, index, ["x", 5]).take(order) for x in (X, SMOOTH))
    pd.testing.assert_frame_equal(client.filter(graph, signal=frame, **HEAT).signal, want)
    pd.testing.assert_series_equal(client.filter(graph, signal=frame["x"], **HEAT).signal, want["x"])
    some = client.filter(graph, signal=frame, rows=labels[1::-1], **HEAT).signal
    pd.testing.assert_frame_equal(some, want.take([3, 1]))


def test_columns_are_chosen_by_name_and_ids_are_never_values(client: es.Client) -> None:
    frame = pd.DataFrame({"node": [3, 2, 1, 0], "x": X[:, 0], "y": X[:, 1]})
    got = client.filter(A, signal=frame, columns=["y", "x"], **HEAT).signal
    pd.testing.assert_frame_equal(got, pd.DataFrame(SMOOTH[:, ::-1], columns=["y", "x"]))
    with pytest.raises(es.Error, match="set_index"):
        client.filter(A, signal=frame, **HEAT)
    with pytest.raises(es.Error, match="no mask"):
        client.filter(A, signal=X, rows=X[:, 0] > 5, **HEAT)


def test_columns_without_names_keep_their_labels(client: es.Client) -> None:
    want = pd.DataFrame(SMOOTH)
    for columns in ([2, 1], [2]):  # The API counts from 1.
        got = client.filter(A, signal=pd.DataFrame(X), columns=columns, **HEAT).signal
        pd.testing.assert_frame_equal(got, want[[j - 1 for j in columns]])
    for graph, frame in [(A, pd.DataFrame(X.T).iloc[:, ::-1]), (named([3, 2, 1, 0]), pd.DataFrame(X[::-1].T))]:
        got = client.filter(graph, signal=frame, transpose=True, **HEAT).signal
        pd.testing.assert_frame_equal(got, pd.DataFrame(SMOOTH[::-1].T, columns=frame.columns))


@pytest.mark.parametrize("labels", [range(9), [8, 7, 6, 5, 4, 3, 2, 1, 0], range(-3, 24, 3), [*"ihgfedcb\n"]])
def test_no_operation_depends_on_the_order_of_the_index(labels: Any, client: es.Client) -> None:
    random, labels = np.random.default_rng(1), list(labels)
    graph = client.put_graph(nx.relabel_nodes(nx.lollipop_graph(4, 5), dict(enumerate(labels))))
    bank = {"kind": "meyer", "bands": 2}
    x: Any = random.standard_normal((9, 2))
    layers = [{"type": "gcn", "params": {"lin.weight": [[1, 2], [3, -4]]}}]
    calls: list[tuple[str, str, str, dict[str, Any]]] = [
        ("filter", "signal", "signal", HEAT),
        ("convolve", "signal", "signal", {"kernel": x[:, 0]}),
        ("interpolate", "signal", "signal", {"tau": 1}),
        ("denoise", "signal", "signal", {}),
        ("analyze", "signal", "coefficients", {"bank": bank}),
        ("synthesize", "coefficients", "signal", {"bank": bank}),
        ("forward", "features", "output", {"layers": layers}),
    ]
    for operation, field, member, fields in calls:
        want = getattr(client.call(operation, graph, **fields | {field: x}), member).reshape(9, -1)
        for order in (np.arange(9), random.permutation(9)):
            frame = pd.DataFrame(x, labels).take(order)
            reply = client.call(operation, graph, **fields | {field: frame})
            assert list(getattr(reply, member).index) == reply.nodes == list(frame.index)
            assert_allclose(getattr(reply, member).to_numpy().reshape(9, -1), want[order], atol=1e-9)
            assert not [name for name in vars(reply) if name.startswith("table")]


@pytest.mark.parametrize("labels", [[0, 1, 2], [5, 9, 7], ["e\u0301", "b", "c"], [(0, 0), (0, 1), (1, 1)]])
def test_nodes_that_the_index_left_out_come_in_the_graphs_order(labels: list[Any], client: es.Client) -> None:
    readings = pd.Series([4.0, 0.0], pd.Index([labels[2], labels[0]], tupleize_cols=False), name="x")
    got = client.interpolate(nx.path_graph(labels), signal=readings).signal
    assert (got.index[0], str(got.index[1]), got.index[2], got.name) == (labels[0], str(labels[1]), labels[2], "x")
    assert_allclose(got, [0, 2, 4], atol=1e-9)


def test_ids_that_cannot_be_told_apart_are_refused(client: es.Client) -> None:
    for index, says in [([0, 1, 2, 2], "two rows"), (["0\x001", "2", "3", "4"], "must list 4")]:
        with pytest.raises(es.Error, match=says):
            client.filter(A, signal=pd.Series(X[:, 0], index), **HEAT)


def test_a_reply_is_whole_however_it_is_looked_at(client: es.Client) -> None:
    graph = client.put_graph(named([*"dcba"]))
    looks: list[Any] = [lambda reply: reply, copy.copy, copy.deepcopy, lambda reply: pickle.loads(pickle.dumps(reply))]
    for look in looks:
        reply = client.filter(graph, signal=X, **HEAT)
        reply.method = "mine"
        fields = vars(look(reply))
        assert (fields["nodes"], fields["method"], fields["signal"].shape) == ([*"dcba"], "mine", X.shape)
    assert "nodes=['d'" in repr(client.filter(graph, signal=X, **HEAT))
    assert "error_bound" in dir(client.filter(graph, signal=X, **HEAT))


def test_a_default_index_is_ids_too(client: es.Client) -> None:
    got = client.filter(named([3, 2, 1, 0]), signal=pd.DataFrame(X[::-1]), **HEAT).signal
    assert_allclose(got, SMOOTH[::-1])
    with pytest.raises(es.Error):
        client.filter(named([*"abcd"]), signal=pd.DataFrame(X), **HEAT)


def test_a_frame_with_a_column_for_each_node_comes_back_that_way_round(client: es.Client) -> None:
    frame, want = (pd.DataFrame(x.T, pd.date_range("2020", periods=2), [*"dcba"]) for x in (X, SMOOTH))
    pd.testing.assert_frame_equal(client.filter(named([*"dcba"]), signal=frame, **HEAT).signal, want)
    graph = nx.path_graph("abcd")
    got = client.interpolate(graph, signal=frame, columns=["a", "d"]).signal
    assert_allclose(got[[*"abcd"]], np.linspace(frame["a"], frame["d"], 4).T, atol=1e-6)


def test_numbers_that_pandas_holds_as_objects_keep_their_labels(client: es.Client) -> None:
    readings, want = pd.Series({"c": 4.0, "b": pd.NA, "a": 0.0}), pd.Series({"c": 4.0, "b": 2.0, "a": 0.0})
    graph = nx.path_graph("abc")
    pd.testing.assert_series_equal(client.interpolate(graph, signal=readings).signal, want)
    frame = client.interpolate(graph, signal=pd.DataFrame({"x": readings, "y": readings})).signal
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"x": want, "y": want}))
    vectors = client.interpolate(graph, signal=pd.Series({"c": [4, 8], "a": [0, 0]})).signal
    assert_allclose(vectors.loc[[*"abc"]], [[0, 0], [2, 4], [4, 8]], atol=1e-9)
    with pytest.raises(es.Error, match="to_numeric"):
        client.interpolate(graph, signal=pd.Series({"c": "4", "a": "0"}))


@pytest.mark.parametrize("ids", [[3, 2, 1, 0], [*"zyxw"]])
def test_points_with_a_column_of_ids_give_results_by_those(ids: list[Any], client: es.Client) -> None:
    points, values = pd.DataFrame({"id": ids, "x": [0, 1, 10, 11.0]}), dict(zip(sorted(ids), range(4), strict=True))
    for signal in (values, pd.Series(values, dtype=object)):
        got = client.filter(points=points, neighbors=1, signal=signal, filter={"kind": "heat", "tau": 1e-12}).signal
        assert got.round(6).to_dict() == values


def test_bands_that_were_moved_are_refused(client: es.Client) -> None:
    bank = {"kind": "meyer", "bands": 2}
    one, two = (client.analyze(A, signal=x, bank=bank).coefficients for x in (pd.Series(X[:, 0]), pd.DataFrame(X)))
    swapped = two.swaplevel(axis=1)
    for moved in (one.iloc[:, ::-1], two.iloc[:, ::-1], two.iloc[:, [0, 3, 2, 1]], swapped, swapped.sort_index(axis=1)):
        with pytest.raises(es.Error, match="in turn"):
            client.synthesize(A, coefficients=moved, bank=bank)


def test_an_archive_on_disk_is_answered_like_any_file(client: es.Client, tmp_path: Path) -> None:
    np.savez(path := tmp_path / "x.npz", values=X[::-1], index=[*"abcd"])
    reply = client.filter(named([*"dcba"]), signal=path, **HEAT)
    assert reply.nodes == [*"dcba"]
    assert_allclose(reply.signal, SMOOTH)


def test_bands_go_there_and_back(client: es.Client) -> None:
    graph, bank, frame = named([*"dcba"]), {"kind": "meyer", "bands": 3}, pd.DataFrame(X, [*"abcd"], ["x", "y"])
    levels = frame.set_axis(pd.MultiIndex.from_tuples([("p", 1), ("p", 2)]), axis=1)
    for signal in (frame, frame["x"], frame[["x", "x", "y"]], levels):
        coefficients = client.analyze(graph, signal=signal, bank=bank).coefficients
        again = client.synthesize(graph, coefficients=coefficients, bank=bank).signal
        assert_allclose(again, signal, atol=1e-5)
        assert [list(axis) for axis in again.axes] == [list(axis) for axis in signal.axes]


@pytest.mark.parametrize(
    "readings",
    [
        *([0, None, 4], [0, np.nan, 4], np.ma.array([0, 9, 4], mask=[False, True, False]), {np.int64(2): 4, 0: 0}),
        *(pd.Series([0, None, 4], dtype="Int64"), pd.Series({2: 4, 0: 0})),
    ],
)
def test_gaps_are_never_numbers(readings: Any, client: es.Client) -> None:
    assert_allclose(client.interpolate(nx.path_graph(3), signal=readings).signal, [0, 2, 4], atol=1e-9)


def test_points_keep_their_names(client: es.Client) -> None:
    points = pd.DataFrame({"x": [0, 9, 0.1, 9.1, 0.2, 9.2], "y": 0.5}, [*"fedcba"])
    labels = client.cluster(points=points, neighbors=2, k=2).labels
    assert labels["f"] == labels["d"] == labels["b"] != labels["e"] == labels["c"] == labels["a"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_classifier_answers_in_the_names_of_its_labels(dtype: Any, client: es.Client) -> None:
    graph = nx.relabel_nodes(nx.barbell_graph(6, 0), lambda i: f"n{i}")
    want = pd.Series(["left"] * 6 + ["right"] * 6, list(graph))[::-1]
    labels = want.astype(dtype).mask(want.index.isin(["n1", "n10"]))
    features = pd.get_dummies(want)
    trained = client.train(graph, features=features, labels=labels, train=labels.notna(), layers=[{"type": "gcn"}])
    pd.testing.assert_series_equal(client.forward(graph, features=features, model=trained).labels, want)
    bare = client.forward(graph, features=features[::-1].to_numpy(), model=trained.model).labels
    assert (bare == want[::-1].to_numpy()).all()


def test_many_graphs_are_encoded_apart(client: es.Client) -> None:
    graphs = [Data(edge_index=ARCS, num_nodes=4), Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)]
    want = np.vstack([client.encode(graph, kind="laplacian", k=1).encoding for graph in graphs])
    assert_allclose(client.encode(Batch.from_data_list(graphs), kind="laplacian", k=1).encoding, want)
    mixed = [scipy.sparse.csr_array(1.0 * (A > 0)), nx.path_graph(2)]
    assert_allclose(client.encode(graphs=graphs + mixed, kind="laplacian", k=1).encoding, np.vstack([want, want]))


def test_stored_objects_stand_for_themselves(client: es.Client) -> None:
    graph, signal = client.put_graph(A, name="a.1"), client.put_array(X)
    assert_allclose(client.filter("a.1", signal=signal, **HEAT).signal, SMOOTH, atol=1e-12)
    assert_array_equal(client.get_array_data(signal).array, X)
    assert client.put_name("b", graph).id == client.get_graph("b").id == graph.id
    edited = client.put_graph(base=graph, add=nx.Graph([(3, 0, {"weight": 4})]), remove=np.array([[1, 2]]))
    assert edited.total_weight == graph.total_weight + 4 - 1
    client.delete_array(signal)
    assert signal.id not in [array.id for array in client.list_arrays()]
    assert client.spectrum(graph, accept="image/png").content.startswith(b"\x89PNG")
    with pytest.raises(AttributeError, match=r"it has .*eigenvalues"):
        _ = client.spectrum(graph).eigenvectors
