"""The REST API as an ASGI application, to mount in a server of your own."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any, TypeAlias

from esplan.rest.gateway import Gateway
from esplan.rest.messages import Response

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]


class AsgiApp:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (response := await self._respond(scope, receive)):
            fields = [*response.headers, ("content-length", str(len(response.body)))]
            encoded = [(name.lower().encode(), value.encode()) for name, value in fields]
            await send({"type": "http.response.start", "status": response.status, "headers": encoded})
            await send(
                {"type": "http.response.body", "body": b"" if scope["method"] == "HEAD" else response.body}
            )

    async def _respond(self, scope: Message, receive: Receive) -> Response | None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        body = bytearray()
        message: Message = {"more_body": True}
        while message.get("more_body"):
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if refusal := self.gateway.refusal(headers, len(body)):
                return refusal
        target = (scope["raw_path"] + b"?" + scope["query_string"]).decode(errors="replace")
        target = target.removeprefix(scope.get("root_path", "")).removesuffix("?")
        answer = self.gateway.answer(scope["method"], target, headers, bytes(body))
        return answer if isinstance(answer, Response) else await answer
