import asyncio
import gzip
import json
import shutil
import socket
import ssl
import subprocess
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit

import pytest

import esplan
from esplan.rest import gateway
from esplan.rest.server import Server
from tests.rest.calls import JSON


@pytest.fixture(scope="module")
def url():
    with esplan.memory() as engine, engine.serve() as url:
        engine.create_index("books")
        yield url


def send(url, method, target, body=None, headers=None):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    try:
        connection.request(method, target, body, JSON | (headers or {}))
        response = connection.getresponse()
        return response.status, json.loads(response.read() or b"null")
    finally:
        connection.close()


def exchange(url, sent):
    """All that the server says until it closes the connection."""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as connection:
        connection.sendall(sent)
        return b"".join(iter(lambda: connection.recv(65536), b""))


def request(line, body=b"", *fields):
    head = [f"{line} HTTP/1.1", "Content-Type: application/json", f"Content-Length: {len(body)}", *fields]
    return "\r\n".join([*head, "", ""]).encode() + body


def test_pipelined_requests_are_answered_in_order(url):
    write, read = request("PUT /books/_doc/p", b'{"a":1}'), request("GET /books/_source/p")
    replies = exchange(url, write + read + request("HEAD /books", b"", "Connection: close")).split(
        b"HTTP/1.1 "
    )[1:]
    assert [reply[:3] for reply in replies] == [b"201", b"200", b"200"]
    assert replies[1].endswith(b'\r\n\r\n{"a":1}')
    assert replies[2].endswith(b"\r\n\r\n")


def test_an_offer_to_upgrade_loses_no_body(url):
    offer = request("PUT /books/_doc/u", b'{"b":2}', "Connection: Upgrade", "Upgrade: h2c")
    assert exchange(url, offer + request("GET /books/_source/u", b"", "Connection: close")).endswith(
        b'{"b":2}'
    )


def test_a_client_may_stop_sending_before_the_answer(url):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as connection:
        connection.sendall(request("PUT /books/_doc/h", b"{}"))
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b"HTTP/1.1 201"


@pytest.mark.parametrize(
    "sent",
    [
        b"\x16\x03\x01",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
        b"GET / HTTP/1.1\r\nContent-Length: x\r\n\r\n",
    ],
)
def test_what_is_not_a_request_is_refused(url, sent):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as connection:
        connection.sendall(sent)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_expect_continue(url):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as connection:
        connection.sendall(request("POST /books/_count", b"{}", "Expect: 100-continue")[:-2])
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        with HTTPResponse(connection) as response:
            response.begin()
            assert response.status == 200


def test_chunked_and_compressed_bodies(url):
    assert send(url, "PUT", "/books/_doc/c", iter([b'{"c"', b":3}"]))[0] == 201
    assert (
        send(url, "PUT", "/books/_doc/g", gzip.compress(b'{"g":4}'), {"Content-Encoding": "gzip"})[0] == 201
    )
    assert send(url, "GET", "/books/_source/g") == (200, {"g": 4})
    assert (
        send(url, "PUT", "/books/_doc/t", gzip.compress(b"{}")[:-4], {"Content-Encoding": "gzip"})[0] == 400
    )


def test_size_limits(url, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_BODY_BYTES", 1000)
    assert send(url, "POST", "/_search", b" " * 1001)[0] == 413
    assert send(url, "POST", "/_search", gzip.compress(b" " * 1001), {"Content-Encoding": "gzip"})[0] == 413
    assert send(url, "GET", "/" + "a" * 70_000)[0] == 431


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_web_pages_are_kept_out(url, headers, status):
    assert send(url, "GET", "/", None, headers)[0] == status


def test_api_key(rest):
    with pytest.raises(esplan.EsplanError, match="needs an API key"):
        Server(rest.engine, "0.0.0.0", 0)
    encoded = b64encode(b"elastic:secret").decode()
    with Server(rest.engine, port=0, api_key="secret").in_background() as url:
        given = ["ApiKey secret", f"ApiKey {encoded}", f"Basic {encoded}", "ApiKey wrong", "ApiKey é", ""]
        statuses = [send(url, "GET", "/", None, {"Authorization": value})[0] for value in given]
    assert statuses == [200, 200, 200, 401, 401, 401]


def test_a_waiting_write_holds_up_no_search_and_the_queue_is_bounded(books, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_QUEUED_REQUESTS", 1)

    async def scenario():
        door = gateway.Gateway(books.engine)
        with books.engine.indices["books"].write_lock:
            waiting = door.answer("PUT", "/books/_doc/9", JSON, b"{}")
            statuses = [door.answer("GET", "/", {}, b"").status, door.answer("PUT", "/other", {}, b"").status]
        statuses.append((await waiting).status)
        door.close()
        return statuses

    assert asyncio.run(scenario()) == [200, 429, 201]


def test_the_asgi_application():
    sent, parts = [], [{"body": b'{"size"', "more_body": True}, {"body": b":0}"}]
    scope = {"type": "http", "method": "POST", "root_path": "/es", "raw_path": b"/es/_search"}
    scope |= {"query_string": b"filter_path=timed_out", "headers": [(b"content-type", b"application/json")]}

    async def receive():
        return {"type": "http.request", **parts.pop(0)}

    async def send(message):
        sent.append(message)

    with esplan.memory() as engine:
        asyncio.run(engine.asgi_app()(scope, receive, send))
    assert (sent[0]["status"], sent[1]["body"]) == (200, b'{"timed_out":false}')


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificate")
def test_tls(rest, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=esplan -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    with Server(rest.engine, port=0, ssl_certfile=certificate, ssl_keyfile=key).in_background() as url:
        context = ssl.create_default_context(cafile=certificate)
        with closing(HTTPSConnection(url.removeprefix("https://"), context=context)) as connection:
            connection.request("PUT", "/books")
            assert connection.getresponse().status == 200
    with pytest.raises(esplan.EsplanError, match="cannot load the certificate"):
        Server(rest.engine, port=0, ssl_certfile=key)
