"""Calling the REST API of an engine."""

import json

from esplan.rest.handler import handle

JSON = {"content-type": "application/json"}


class Rest:
    def __init__(self, engine):
        self.engine = engine

    def call(self, line, body=None, headers=JSON):
        """`line` is like "GET /books". A list is sent as NDJSON. Returns the status and the content."""
        if isinstance(body, list):
            body = "".join(json.dumps(item) + "\n" for item in body)
        elif isinstance(body, dict):
            body = json.dumps(body)
        method, target = line.split(" ", 1)
        response = handle(self.engine, method, target, headers, (body or "").encode())
        is_json = dict(response.headers)["Content-Type"] == "application/json"
        return response.status, json.loads(response.body) if is_json else response.body.decode()

    def ok(self, line, body=None):
        status, content = self.call(line, body)
        assert status in (200, 201), content
        return content

    def error(self, line, body=None):
        """As "status type: reason"."""
        status, content = self.call(line, body)
        assert status >= 400, content
        return f"{status} {content['error']['type']}: {content['error']['reason']}"

    def load(self, index, *sources):
        """Their ids count from 1."""
        lines = [line for id, source in enumerate(sources, 1) for line in ({"index": {"_id": id}}, source)]
        assert not self.ok(f"POST /{index}/_bulk?refresh", lines)["errors"]

    def ids(self, line, body=None):
        return [hit["_id"] for hit in self.ok(line, body)["hits"]["hits"]]
