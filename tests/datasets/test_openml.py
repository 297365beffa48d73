"""OpenML data sets, fetched by scikit-learn's client from an HTTP server on loopback."""

import gzip
import hashlib
import json
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from scipy import sparse

from svmbench.config import load_config
from svmbench.datasets import Source, load
from svmbench.errors import InputError
from svmbench.formulation import Task

API = "/api/v1/json/data"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.resources.get(self.path)
        body = gzip.compress(content or b"")
        self.send_response(412 if content is None else 200)  # OpenML's status for "no results"
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code):
        self.server.requested_paths.append(self.path)


class OpenmlServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.resources, self.requested_paths = {}, []

    def publish(self, attributes, rows, target="class", data_id=7, version=1):
        """Serve a data set named "example". ``attributes`` maps names to ARFF types."""
        header = [f"@attribute '{name}' {arff_type}" for name, arff_type in attributes.items()]
        arff = "\n".join(["@relation example", *header, "@data", *rows, ""]).encode()
        path = f"/data/v1/download/{data_id}/example.arff"
        description = {
            "id": str(data_id),
            "name": "example",
            "version": str(version),
            "status": "active",
            "description": "",
            "default_target_attribute": target,
            "format": "Sparse_ARFF" if rows[0].startswith("{") else "ARFF",
            "url": f"https://openml.invalid{path}",
            "md5_checksum": hashlib.md5(arff).hexdigest(),
        }
        features = [
            {
                "index": str(index),
                "name": name,
                "data_type": "nominal" if arff_type.startswith("{") else arff_type,
                "is_target": str(name == target).lower(),
                "is_ignore": "false",
                "is_row_identifier": "false",
                "number_of_missing_values": "0",
            }
            for index, (name, arff_type) in enumerate(attributes.items())
        ]
        qualities = [{"name": "NumberOfInstances", "value": str(len(rows))}]
        listing = {"data": {"dataset": [{"did": data_id, "name": "example", "version": version}]}}
        documents = {
            f"{data_id}": {"data_set_description": description},
            f"features/{data_id}": {"data_features": {"feature": features}},
            f"qualities/{data_id}": {"data_qualities": {"quality": qualities}},
            f"list/data_name/example/limit/2/data_version/{version}": listing,
            "list/data_name/example/limit/2/status/active/": listing,
        }
        self.resources.setdefault(path, arff)
        for suffix, document in documents.items():
            self.resources.setdefault(f"{API}/{suffix}", json.dumps(document).encode())


class LoopbackHandler(urllib.request.HTTPSHandler):
    """Sends every HTTPS request to ``port`` on loopback, since the client's URLs are constants."""

    def __init__(self, port):
        super().__init__()
        self.port = port

    def https_open(self, request):
        url = f"http://127.0.0.1:{self.port}{request.selector}"
        return self.parent.open(urllib.request.Request(url, headers=request.headers))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("svmbench.datasets.downloads.user_cache_path", lambda _: tmp_path / "cache")
    with OpenmlServer() as server:
        handlers = urllib.request.ProxyHandler({}), LoopbackHandler(server.server_port)
        urllib.request.install_opener(urllib.request.build_opener(*handlers))
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        urllib.request.install_opener(None)
        server.shutdown()
        thread.join()


def load_openml(name_or_id=7, **options):
    return load(Source("example", openml=name_or_id, test_fraction=0, **options))


@pytest.mark.parametrize("values", [("0", "1"), ("FALSE", "TRUE"), ("01", "02"), ("bad", "good")])
def test_nominal_values_keep_their_spelling(server, values):
    nominal = "{" + ",".join(values) + "}"
    rows = [f"{index + 0.5},{values[index // 2]},{values[index % 2]}" for index in range(4)]
    server.publish({"x": "numeric", "flag": nominal, "class": nominal}, rows)
    dataset = load_openml()
    split = dataset.split()
    assert dataset.classes == values
    assert split.X.tolist() == [[0.5, 1, 0], [1.5, 1, 0], [2.5, 0, 1], [3.5, 0, 1]]
    assert split.y.tolist() == [-1, 1, -1, 1]


@pytest.mark.parametrize("quote", ["'", '"'])
def test_passenger_list_with_strings_and_missing_values(server, quote):
    attributes = {
        "survived": "{0,1}",
        "name": "string",
        "sex": "{female,male}",
        "age": "numeric",
        "boat": "string",
    }
    boats = ["D", *(str(index % 13) if index % 4 else None for index in range(1, 40))]
    rows = [
        f"{index % 2},{quote}Doe, Passenger {index}{quote},{'male' if index % 3 else 'female'},"
        f"{index + 0.5 if index else '?'},{f'{quote}{boat}{quote}' if boat else '?'}"
        for index, boat in enumerate(boats)
    ]
    server.publish(attributes, rows, target="survived")
    dataset = load_openml()
    split = dataset.split()
    assert "Dropped 'name' (identifier); one-hot encoded 'sex', 'boat'" in dataset.description
    assert split.X.shape == (40, 1 + 2 + len(set(boats)))
    assert split.X[:, 0].tolist() == [20.5, *(np.arange(1, 40) + 0.5)]
    assert split.y.tolist() == [-1, 1] * 20


def test_sparse_rows_may_omit_the_first_class(server):
    rows = ["{0 1.5,2 yes}", "{1 2.5}", "{0 3.5,2 yes}"]
    server.publish({"a": "numeric", "b": "numeric", "class": "{no,yes}"}, rows)
    split = load_openml().split()
    assert sparse.issparse(split.X)
    assert split.X.toarray().tolist() == [[1.5, 0], [0, 2.5], [3.5, 0]]
    assert split.y.tolist() == [1, -1, 1]


def test_regression_target(server):
    server.publish({"price": "numeric", "x": "numeric"}, ["9.5,0.5", "7.25,1.5"], target="price")
    split = load_openml(task=Task.REGRESSION).split()
    assert (split.X.tolist(), split.y.tolist()) == ([[0.5], [1.5]], [9.5, 7.25])


@pytest.mark.parametrize("row", ["0.5,1,0", "{0 0.5,1 1}"])
def test_several_default_targets_are_an_input_error(server, row):
    server.publish({"x": "numeric", "a": "{0,1}", "b": "{0,1}"}, [row] * 3, target="a,b")
    with pytest.raises(InputError, match="several labels"):
        load_openml()


def test_name_selects_the_oldest_or_the_requested_version(server):
    for version in (1, 2):
        rows = [f"{version}.5,no", "0.5,yes"]
        server.publish({"x": "numeric", "class": "{no,yes}"}, rows, "class", version + 10, version)
    assert load_openml("example").split().X.tolist() == [[1.5], [0.5]]
    config = load_config({"datasets": {"openml": "example", "version": "2", "test_fraction": 0}})
    assert load(config.datasets[0].source).split().X.tolist() == [[2.5], [0.5]]


def test_second_load_reads_the_cache(server, tmp_path):
    server.publish({"x": "numeric", "class": "{no,yes}"}, ["1.5,no", "0.5,yes"])
    load_openml()
    server.requested_paths.clear()
    assert load_openml().split().X.tolist() == [[1.5], [0.5]]
    assert server.requested_paths == []
    assert list((tmp_path / "data").rglob("example.arff*"))


def test_unknown_id_is_an_input_error(server):
    with pytest.raises(InputError, match=r"Cannot fetch '7'.*not found.*by hand"):
        load_openml()


@pytest.mark.filterwarnings("ignore:Invalid cache")
@pytest.mark.parametrize(
    ("row", "cause"), [("1.5,maybe", "nominal"), ("1.5", "format"), ("word,no", "numerical")]
)
def test_malformed_arff_is_an_input_error(server, row, cause):
    server.publish({"x": "numeric", "class": "{no,yes}"}, ["0.5,yes", row])
    with pytest.raises(InputError, match=f"Cannot fetch '7'.*{cause}"):
        load_openml()


@pytest.mark.parametrize("origin", [{"openml": 31}, {"builtin": "moons"}])
def test_version_requires_an_openml_name(origin):
    with pytest.raises(InputError, match="version goes with an openml name"):
        load_config({"datasets": origin | {"version": 2}})
