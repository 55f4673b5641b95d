"""A real OpenAI-compatible server on loopback, which records requests and fails on demand.

with RecordingServer() as server:
    server.reply = lambda body: "Bonjour !"
    server.queue(error(429, "Slow down"), broken("Bon"))  # the next two requests fail
    model = OpenAIModel("gpt-4o-mini", base_url=server.url)
    ...
    assert server.requests[-1].body["messages"] == ...
"""

import json
import re
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from memoire import count_tokens
from tests.fakes import noted

DONE = "data: [DONE]\n\n"


@dataclass
class Recorded:
    path: str
    headers: Message  # looked up in any case; a missing one is None
    body: dict
    hung_up: threading.Event = field(default_factory=threading.Event)  # the client left early


@dataclass
class Response:
    """`parts` are text or bytes to send, or a `threading.Event` to wait for."""

    parts: list
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)
    cut: bool = False  # drop the connection instead of ending the body
    mute: bool = False  # send no headers
    repeated: str | None = None  # after the parts, sent until the client leaves; may be empty


def event(document):
    return f"data: {json.dumps(document, ensure_ascii=False)}\n\n"


def chunk(content=None, finish_reason=None, **delta):
    delta = delta if content is None else {"content": content, **delta}
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return event({"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]})


def usage(prompt, completion, cached=0):
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


def streamed(*pieces, finish_reason="stop", usage=None):
    parts = [chunk("", role="assistant"), *map(chunk, pieces), chunk(finish_reason=finish_reason)]
    last = [event({"choices": [], "usage": usage})] if usage else []
    return Response([*parts, *last, DONE])


def unstreamed(text, finish_reason="stop", usage=None):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return as_json({"object": "chat.completion", "choices": [choice], "usage": usage})


def as_json(document, status=200):
    return Response([json.dumps(document)], status, "application/json")


def error(status, message="Something went wrong.", **fields):
    return as_json({"error": {"message": message, **fields}}, status)


def broken(*pieces):
    """A reply whose connection drops after these pieces."""
    return Response([*map(chunk, pieces)], cut=True)


def hanging(*pieces, repeated=""):
    """A reply that never ends: it sends these pieces, then `repeated` again and again."""
    return Response([*map(chunk, pieces)], repeated=repeated)


def mute():
    """Not even the headers come."""
    return Response([], mute=True)


def web_page(status=200):
    return Response(["<!doctype html>\n<title>Welcome</title>"], status, "text/html")


class RecordingServer:
    """Answers with what was queued, and then with `reply(body)`: a text or a `Response`."""

    def __init__(self, reply=lambda body: noted(body["messages"], "Noted, thank you."), delay=0.0):
        self.reply = reply
        self.delay = delay  # seconds between chunks
        self.requests = []
        self.models = web_page()  # the answer to any GET, which is not recorded
        self._queued = deque()
        self._stopping = threading.Event()

    def queue(self, *answers):
        """One for each coming request: a text, a `Response`, or a function of the body."""
        self._queued.extend(answers)

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request):
        self.requests.append(request)
        if not request.path.partition("?")[0].endswith("/v1/chat/completions"):
            return web_page()
        try:
            answer = self._queued.popleft()
        except IndexError:
            answer = self.reply
        body = request.body
        answer = answer(body) if callable(answer) else answer
        if isinstance(answer, Response):
            return answer
        counted = usage(count_tokens(body["messages"]), count_tokens(answer))
        if not body.get("stream"):
            return unstreamed(answer, usage=counted)
        asked = body.get("stream_options", {}).get("include_usage")
        return streamed(*re.findall(r"\s*\S+|\s+", answer), usage=counted if asked else None)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Recorded(self.path, self.headers, body)
        try:
            self._send(self.server.owner._answer(request))
        except ConnectionError:
            request.hung_up.set()

    def do_GET(self):
        self._send(self.server.owner.models)

    def _hang(self, repeated):
        self.close_connection = True
        while not self.server.owner._stopping.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                raise ConnectionError
            if repeated:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(repeated.encode()), repeated.encode()))

    def _send(self, response):
        owner = self.server.owner
        if response.mute:
            self._hang("")
            return
        self.send_response(response.status)
        framing = {"Transfer-Encoding": "chunked", "Connection": "close"}
        headers = {"Content-Type": response.content_type, **framing, **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for position, part in enumerate(response.parts):
            if position and owner._stopping.wait(owner.delay):
                return
            if isinstance(part, threading.Event):
                while not part.wait(0.01):
                    if owner._stopping.is_set():
                        return
            elif part:
                data = part if isinstance(part, bytes) else part.encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if response.repeated is not None:
            self._hang(response.repeated)
        elif not response.cut:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
