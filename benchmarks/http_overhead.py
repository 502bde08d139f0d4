"""What a search of an empty index costs the server, in CPU time, beside the same call in the library.

python benchmarks/http_overhead.py
"""

import socket
import threading
import time

import uvicorn

import esplan
from esplan.engine.search.api import search
from esplan.rest.handler import handle
from esplan.rest.protocol import HttpProtocol

CALLS = 5_000
HEADERS = {"content-type": "application/json"}
REQUEST = (
    b"POST /empty/_search HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: identity\r\n"
    b"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"
)


def microseconds(call, clock=time.thread_time):
    call()
    started = clock()
    for _ in range(CALLS):
        call()
    return (clock() - started) / CALLS * 1e6


def over_http(engine, protocol):
    server = uvicorn.Server(uvicorn.Config(engine.asgi_app(), http=protocol, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        with socket.create_connection(listener.getsockname()) as client:
            thread.start()

            def call():
                client.sendall(REQUEST)
                while not client.recv(4096).endswith(b"}"):
                    pass

            cost = microseconds(call, clock=lambda: time.process_time() - time.thread_time())
        server.should_exit = True
        thread.join()
    return cost


with esplan.memory() as engine:
    engine.create_index("empty")
    node, targets = engine.node, engine.node.resolve("empty")
    costs = {
        "the engine's search": microseconds(lambda: search(node, targets, {})),
        "handle": microseconds(lambda: handle(node, "POST", "/empty/_search", HEADERS, b"{}")),
        "HTTP, esplan's protocol": over_http(engine, HttpProtocol),
        "HTTP, uvicorn's ASGI": over_http(engine, "httptools"),
    }
for name, cost in costs.items():
    print(f"{name:25} {cost:6.1f} µs")
