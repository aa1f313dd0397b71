"""A model on loopback that keeps what editors send it, makes scripted tool calls, and then says a word.

It speaks Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's API.
"""

import json
import uuid
from typing import NamedTuple

from support.standin.wire import Response, Server

ANSWER = "All done."


class Call(NamedTuple):
    name: str
    arguments: dict
    namespace: str | None = None
    """Codex groups a server's tools."""


class Turn:
    """One request for the model's next move."""

    def __init__(self, body):
        self.body = body

    @property
    def strings(self):
        """Everything that the model reads, but for the tools' definitions."""
        return list(_strings({name: value for name, value in self.body.items() if name != "tools"}))

    @property
    def text(self):
        return "\n".join(self.strings)

    @property
    def tools(self):
        return set(_tool_names(self.body["tools"]))


class Subagent:
    """Answers the requests that lack the parent's prompt."""

    def __init__(self, parents_prompt, *calls):
        self.parents_prompt, self.script, self.turns = parents_prompt, list(calls), []


class FakeModel:
    def __init__(self):
        self.turns = []
        self.errands = []
        """The requests that offer no tools."""
        self.script = []
        """The calls to make. A function in it builds a call from the `Turn`."""
        self.subagent = None
        """A subagent runs beside its parent, so it has a script and turns of its own."""
        self._server = Server(0, self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def stop(self):
        self._server.stop()

    def _answer(self, request):
        speak = next((speak for ending, speak in _PROTOCOLS.items() if request.path.endswith(ending)), None)
        if speak is None:
            return Response(404, {"error": {"message": f"The fake model has no {request.path}"}})
        call = None
        # Requests without tools are an editor's own errands, such as finding a title.
        if _is_a_turn(request.body):
            turn = Turn(request.body)
            agent = self.subagent if self.subagent and self.subagent.parents_prompt not in turn.text else self
            agent.turns.append(turn)
            call = agent.script.pop(0) if agent.script else None
            call = call(turn) if callable(call) else call
        else:
            self.errands.append(Turn(request.body))
        if speak is _chat_completions and not request.body.get("stream"):
            return Response(200, _whole_chat_completion(call, uuid.uuid4().hex))
        events = "".join(map(_event, speak(call, uuid.uuid4().hex)))
        return Response(200, events.encode(), {"Content-Type": "text/event-stream"})


def _is_a_turn(body):
    # Grok asks for a title through a tool.
    return bool(body.get("tools")) and set(_tool_names(body["tools"])) != {"session_title"}


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _tool_names(tools):
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from (f"{tool['name']}__{name}" for name in _tool_names(tool["tools"]))
        elif "functionDeclarations" in tool:
            yield from _tool_names(tool["functionDeclarations"])
        elif name := tool.get("function", tool).get("name"):
            yield name


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _messages(call, identity):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{identity}", "type": "message", "role": "assistant", "model": "fake", "content": []}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{identity}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(call, identity):
    if call:
        item = {"type": "function_call", "call_id": identity, "name": call.name, "namespace": call.namespace}
        item["arguments"] = json.dumps(call.arguments)
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    yield {"type": "response.created", "response": {"id": identity}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": identity}}


def _chat_completions(call, identity):
    delta = {"content": ANSWER}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{identity}", "type": "function", "function": function}]}
    chunk = {"id": identity, "object": "chat.completion.chunk", "created": 1, "model": "fake"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]}
    yield {**chunk, "choices": [ending], "usage": usage}
    yield "[DONE]"


def _whole_chat_completion(call, identity):
    first, last, _ = _chat_completions(call, identity)
    choice = {**last["choices"][0], "message": first["choices"][0]["delta"]}
    return {**last, "object": "chat.completion", "choices": [choice]}


def _gemini(call, identity):
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": ANSWER}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"responseId": identity, "candidates": [candidate]}


_PROTOCOLS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/completions": _chat_completions,
    ":streamGenerateContent": _gemini,
}
