import gzip
import hashlib
import os
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from unittest.mock import Mock

import pytest
import requests

from svmbench.datasets import Source, default_name, load
from svmbench.errors import InputError

CONTENT = b"-1 1:1 2:1\n1 1:3 2:3\n"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


LOGIN = b"<!-- portal -->\n<html><body>Sign in, please,\nwith your name, and password,</body>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.busy:
            self.send_response(self.server.busy.pop())
            for header in self.server.headers.items():
                self.send_header(*header)
            self.end_headers()
            return
        body, headers = self.server.body, self.server.headers
        asked = self.headers["If-None-Match"] or self.headers["If-Modified-Since"]
        self.send_response(
            404 if "absent" in self.path else 304 if asked in headers.values() else 200
        )
        self.send_header("Content-Length", str(len(body) + 100 * ("cut" in self.path)))
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        if asked not in headers.values():
            self.wfile.write(body)

    def log_request(self, code):
        self.server.replies.append(code)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path / "store"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("svmbench.datasets.downloads.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "store"


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.headers, server.busy = CONTENT, {}, []
        server.replies, server.url = [], f"http://127.0.0.1:{server.server_port}"
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time", Mock(sleep=waits.append, time=time.time))
    return waits


def rows(**settings):
    return load(Source("data", test_fraction=0, **settings), 0).split().X.tolist()


def files(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]


def test_a_download_with_a_checksum_is_fetched_once(server, store):
    for checksum in (None, DIGEST, f"SHA256:{DIGEST}"):
        assert rows(url=f"{server.url}/a.svm", checksum=checksum) == [[1, 1], [3, 3]]
    assert server.replies == [200]
    assert files(store) == ["a.svm"]


@pytest.mark.parametrize(
    ("header", "before", "after"),
    [
        ("ETag", '"1"', '"2"'),
        ("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"),
        ("X-Neither", "1", "1"),
    ],
)
def test_a_kept_download_follows_the_server(server, header, before, after):
    server.headers = {header: before}
    assert rows(url=f"{server.url}/a.svm") == rows(url=f"{server.url}/a.svm") == [[1, 1], [3, 3]]
    server.body, server.headers = CONTENT.replace(b":3", b":4"), {header: after}
    assert rows(url=f"{server.url}/a.svm") == [[1, 1], [4, 4]]
    assert server.replies == [200, 200 if before == after else 304, 200]


@pytest.mark.parametrize("page", [LOGIN, b"\xef\xbb\xbf" + LOGIN, b'{"error": 1}', b"Sign in"])
def test_a_login_page_is_never_kept(server, store, page):
    source = Source("data", url=f"{server.url}/a.csv", test_fraction=0)
    server.body = page
    with pytest.raises(InputError, match="Cannot download"):
        load(source)
    assert files(store) == []
    server.body = CONTENT
    assert "cached" not in load(source).description
    server.body = page
    assert "cached copy" in load(source).description
    assert next(store.rglob("a.csv")).read_bytes() == CONTENT


def test_a_kept_download_serves_when_the_server_does_not(server, monkeypatch):
    rows(url=f"{server.url}/a.svm")
    monkeypatch.setattr("requests.Session.get", Mock(side_effect=requests.ConnectionError))
    assert rows(url=f"{server.url}/a.svm") == [[1, 1], [3, 3]]


@pytest.mark.parametrize("name", ["absent.svm", "cut.svm", "a.svm;session=hunter2"])
def test_secrets_and_folders_stay_out_of_messages_and_names(server, store, name):
    url = f"{server.url}/{name}?token=hunter2".replace("//", "//me:hunter2@")
    source = Source(default_name(url), url=url)
    try:
        shown = load(source).description
    except InputError as error:
        shown = "".join(traceback.format_exception(error, limit=0))
    shown += f"{source} {[str(path.relative_to(store)) for path in store.rglob('*')]}"
    assert name[:-4].partition(".")[0] in shown
    assert "hunter2" not in shown and str(store.parent) not in shown


def test_files_of_one_name_do_not_collide(server, store):
    rows(url=f"{server.url}/train/a.svm", test=f"{server.url}/test/a.svm")
    assert files(store) == ["a.svm", "a.svm"]


def test_a_read_only_data_folder_defers_to_the_users_cache(server, store, monkeypatch):
    store.mkdir()
    access = os.access  # The superuser may write anywhere, so a real mode would not do.
    monkeypatch.setattr(
        os,
        "access",
        lambda path, mode: access(path, mode) and not (path == store and mode & os.W_OK),
    )
    rows(url=f"{server.url}/a.svm")
    assert (files(store), files(store.parent / "cache")) == ([], ["a.svm"])


@pytest.mark.parametrize(
    ("name", "checksum", "cause"),
    [("absent", None, "404"), ("cut", None, "Cannot download"), ("a", "0" * 64, "checksum")],
)
def test_a_failure_leaves_nothing_and_says_where_the_file_goes(
    server, store, name, checksum, cause
):
    url = f"{server.url}/{name}.svm"
    with pytest.raises(InputError, match=cause) as caught:
        rows(url=url, checksum=checksum)
    assert files(store.parent) == []
    place = str(caught.value).rpartition(" as ")[2].removesuffix(".")
    Path(place.replace("$SVMBENCH_DATA", str(store))).write_bytes(CONTENT)
    assert rows(url=url) == [[1, 1], [3, 3]]


def test_a_digest_of_another_algorithm_needs_its_name(server):
    digest = hashlib.md5(CONTENT).hexdigest()
    with pytest.raises(InputError, match="md5:"):
        rows(url=f"{server.url}/a.svm", checksum=digest)
    assert server.replies == []
    assert rows(url=f"{server.url}/a.svm", checksum=f"md5:{digest}") == [[1, 1], [3, 3]]


def test_a_malformed_checksum_or_scheme_is_refused_before_any_request(server):
    with pytest.raises(InputError, match="SHA-256"):
        rows(url=f"{server.url}/a.svm", checksum="abc")
    with pytest.raises(InputError, match="http://"):
        rows(url=f"ftp://127.0.0.1:{server.server_port}/a.svm")
    assert server.replies == []


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_busy_server_is_asked_again(server, waits, status):
    server.busy = [status] * 3
    assert rows(url=f"{server.url}/a.svm") == [[1, 1], [3, 3]]
    assert (server.replies, waits) == ([status] * 3 + [200], [2, 4])


@pytest.mark.parametrize(("asked", "waited"), [("7", 7), ("86400", 30)])
def test_a_busy_server_says_how_long_to_wait_within_a_limit(server, waits, asked, waited):
    server.busy, server.headers = [503], {"Retry-After": asked}
    rows(url=f"{server.url}/a.svm")
    assert waits == [waited]


@pytest.mark.parametrize(("status", "tries"), [(503, 4), (403, 1)])
def test_a_server_that_keeps_refusing_is_given_up_on(server, waits, status, tries):
    server.busy = [status] * 10
    with pytest.raises(InputError, match=f"error {status}"):
        rows(url=f"{server.url}/a.svm")
    assert server.replies == [status] * tries


GZIPPED = gzip.compress(CONTENT)


@pytest.mark.parametrize(
    ("sent", "published"),
    [(GZIPPED, GZIPPED), (GZIPPED, CONTENT), (gzip.compress(GZIPPED), GZIPPED)],
    ids=["stored compressed", "compressed on the way", "both"],
)
def test_a_checksum_holds_through_a_content_encoding(server, store, sent, published):
    server.body, server.headers = sent, {"Content-Encoding": "gzip"}
    url = f"{server.url}/a.svm"
    with pytest.raises(InputError, match="does not match the checksum"):
        rows(url=url, checksum="0" * 64)
    checksum = hashlib.sha256(published).hexdigest()
    assert rows(url=url, checksum=checksum) == rows(url=url, checksum=checksum) == [[1, 1], [3, 3]]
    assert server.replies == [200, 200]
    assert next(store.rglob("a.svm")).read_bytes() == published
    assert rows(url=f"{server.url}/unchecked.svm") == [[1, 1], [3, 3]]


@pytest.mark.parametrize(
    ("sent", "cause"), [(GZIPPED[:-9], "damaged"), (gzip.compress(CONTENT * 10**5), "expands")]
)
def test_a_bad_content_encoding_leaves_nothing(server, store, monkeypatch, sent, cause):
    monkeypatch.setattr("svmbench.datasets.formats.contents.EXPANSION_COUNTS_FROM_BYTES", 1000)
    server.body, server.headers = sent, {"Content-Encoding": "gzip"}
    with pytest.raises(InputError, match=f"Cannot download.*{cause}"):
        rows(url=f"{server.url}/a.svm")
    assert files(store) == []


def test_a_kept_file_that_fails_its_checksum_is_never_used(server):
    rows(url=f"{server.url}/a.svm")
    with pytest.raises(InputError, match="does not match the checksum"):
        rows(url=f"{server.url}/a.svm", checksum="0" * 64)
