"""`wait_for_completion=false`. The work is done before the reply, so a task is always found completed."""

from collections import deque
from itertools import count

from esplan.engine.node import Engine
from esplan.rest.messages import Request
from esplan.rest.router import route
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

_TASKS_KEPT = 1_000


class _FinishedTasks:
    def __init__(self, engine: Engine) -> None:
        self.numbers = count(1)
        self.latest: deque[tuple[str, Json]] = deque(maxlen=_TASKS_KEPT)


def as_task(request: Request, action: str, response: Json) -> Json:
    """The response itself, or the id under which it can be fetched."""
    if request.flag("wait_for_completion", True):
        return response
    node, tasks = request.engine.node_id, request.engine.service(_FinishedTasks)
    number = next(tasks.numbers)
    status = {key: value for key, value in response.items() if key not in ("took", "timed_out", "failures")}
    task = {"node": node, "id": number, "type": "transport", "action": action, "status": status}
    tasks.latest.append((f"{node}:{number}", {"completed": True, "task": task, "response": response}))
    return {"task": f"{node}:{number}"}


@route("GET", "/_tasks", params="actions detailed group_by nodes parent_task_id timeout wait_for_completion")
def running_tasks(request: Request) -> Json:
    grouping = request.choice("group_by", "nodes", "parents", "none")
    return {"nodes": {}} if grouping == "nodes" else {"tasks": {} if grouping == "parents" else []}


@route("GET", "/_tasks/{task_id}", params="timeout wait_for_completion")
def get_task(request: Request) -> Json:
    id = request.params["task_id"]
    if found := dict(request.engine.service(_FinishedTasks).latest.copy()).get(id):
        return found
    reason = f"task [{id}] isn't running and hasn't stored its results"
    raise EsplanError(reason, "resource_not_found_exception", 404)
