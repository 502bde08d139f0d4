"""Clients write and search a server of this script's own. No answer may be a 5xx, and memory must stay flat.

python benchmarks/soak.py [--seconds 600] [--clients 16]
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from random import Random

from esplan.cli.workload import MAPPINGS, sample_document, sample_requests

IDS = 20_000  # Writes overwrite these, so the data stops growing.
SAMPLES = 10
ALLOWED_GROWTH = 1.25  # Of the peak of the last samples over that of the middle ones.
SEARCHES = list(sample_requests())


def call(connection, line, *bodies):
    text = "".join(json.dumps(body) + "\n" for body in bodies)
    connection.request(*line.split(), text.encode(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def next_request(random):
    id, dice = random.randrange(IDS), random.random()
    if dice < 0.1:
        ids = random.sample(range(IDS), 100)
        return "POST /soak/_bulk", *(
            line for n in ids for line in ({"index": {"_id": n}}, sample_document(n, random))
        )
    if dice < 0.2:
        return f"POST /soak/_update/{id}?refresh={random.choice(['true', 'false'])}", {"doc": {"byte": 1}}
    if dice < 0.3:
        return (f"{random.choice(['GET', 'DELETE'])} /soak/_doc/{id}",)
    if dice < 0.31:
        return "POST /soak/_search?scroll=1s", {"size": 5}
    return "POST /soak/_search", random.choice(SEARCHES)


def client(address, seed, deadline):
    connection, random, statuses = HTTPConnection(address), Random(seed), Counter()
    while time.monotonic() < deadline:
        line, *bodies = next_request(random)
        status, reply = call(connection, line, *bodies)
        status = max([status, *(item["index"]["status"] for item in reply.get("items", ()))])
        statuses[status] += 1
        if status >= 400 and status != 404 and statuses[status] == 1:
            print(line, status, json.dumps(reply)[:400])
    return statuses


def resident_megabytes(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) // 1024


def soak(server, address, args):
    call(HTTPConnection(address), "PUT /soak", {"settings": {"number_of_shards": 2}, "mappings": MAPPINGS})
    deadline, memory = time.monotonic() + args.seconds, []
    with ThreadPoolExecutor(args.clients) as pool:
        clients = [pool.submit(client, address, seed, deadline) for seed in range(args.clients)]
        for _ in range(SAMPLES):
            time.sleep(args.seconds / SAMPLES)
            memory.append(resident_megabytes(server))
    statuses = sum((each.result() for each in clients), Counter())
    print(f"statuses: {dict(sorted(statuses.items()))}\nresident MB: {memory}")
    return max(statuses) < 500 and max(memory[-3:]) <= ALLOWED_GROWTH * max(memory[3:6])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--clients", type=int, default=16)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as relay:
        command = [sys.executable, "-m", "esplan", "serve", "--port", "0", "--data", folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://([\d.:]+)", server.stderr.readline())[1]
                relaying = relay.submit(sys.stderr.writelines, server.stderr)
                return not soak(server, address, args)
            finally:
                server.terminate()
                relaying.result()


if __name__ == "__main__":
    sys.exit(main())
