"""`OpenAIModel` over real HTTP: against the recording server, then a real local model."""

import gzip
import json
import logging
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoire import OpenAIModel, Request, Usage, count_tokens
from memoire.errors import BadArgumentError, ModelError
from memoire.models.openai import connection, endpoint
from tests import recording_server as say
from tests.local_model import NAME, local_model
from tests.outside import ROOT, free_port
from tests.recording_server import DONE, RecordingServer, Response, chunk, error, event, streamed

KEY = "sk-test-4f9a7c21e8b3d605"
HELLO = [{"role": "user", "content": "Bonjour"}]
FIELDS = {"stream_options", "max_tokens", "max_completion_tokens"}


@pytest.fixture
def server():
    with RecordingServer() as running:
        yield running


@pytest.fixture
def model(server):
    return OpenAIModel("gpt-4o-mini", base_url=server.url, api_key=KEY)


def ask(model, max_tokens=None, messages=HELLO):
    *pieces, usage = model.stream(Request(messages, max_tokens))
    return "".join(pieces), usage


def failure(model, **request):
    with pytest.raises(ModelError) as caught:
        ask(model, **request)
    return caught.value


def test_reply_streams_then_gives_the_servers_usage(server, model):
    server.queue(streamed("Bon", "jour", usage=say.usage(2000, 2, cached=1024)))
    assert list(model.stream(Request(HELLO))) == ["Bon", "jour", Usage(2000, 2, 1024)]
    options = {"stream": True, "stream_options": {"include_usage": True}}
    assert server.requests[0].body == {"model": "gpt-4o-mini", "messages": HELLO, **options}


@pytest.mark.parametrize("usage", [None, say.usage(0, 0), {"prompt_tokens": None}])
def test_missing_usage_becomes_our_own_labelled_count(server, model, usage):
    server.queue(streamed("Salut", usage=usage))
    assert ask(model)[1] == Usage(count_tokens(HELLO), count_tokens("Salut"), estimated=True)


TEXT = "Été\u2028😀"
WHOLE = chunk(TEXT) + chunk(finish_reason="stop") + DONE
PARTS = [{"type": "thinking", "text": "Hm"}, {"type": "text", "text": TEXT}]
HALVES = [{"choices": [{"delta": {"content": half}}]} for half in ("Été\u2028\ud83d", "\ude00")]
DIALECTS = {
    "plain JSON": say.unstreamed(TEXT),
    "byte by byte, CRLF": Response([bytes([b]) for b in WHOLE.replace("\n", "\r\n").encode()]),
    "wrong content type": Response([WHOLE], content_type="application/json"),
    "no space": Response([WHOLE.replace("data: ", "data:")]),
    "compressed": Response([gzip.compress(WHOLE.encode())], headers={"Content-Encoding": "gzip"}),
    "comments": Response(["\ufeff: busy\n\n", "event: ping\ndata: {}\n\n", WHOLE]),
    "no finish reason": Response([chunk(TEXT), DONE]),
    "no DONE": Response([chunk(TEXT, "stop")]),
    "cut after its end": Response([chunk(TEXT, "stop")], cut=True),
    "left open": Response([WHOLE, threading.Event()]),
    "null parts": Response([event({"choices": None}), event({"choices": [{}]}), WHOLE]),
    "reasoning apart": Response([chunk(reasoning_content="Hm"), WHOLE]),
    "typed parts": streamed(PARTS),
    "split emoji": Response([*(f"data: {json.dumps(half)}\n\n" for half in HALVES), DONE]),
    "think block": streamed("<thi", "nk>Hm</", "think>\n", "\n" + TEXT),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_text(server, model, dialect):
    server.queue(DIALECTS[dialect])
    assert ask(model)[0] == TEXT


def test_abandoned_reply_hangs_up(server, model):
    server.reply, server.delay = lambda body: "word " * 2000, 0.01
    reply = model.stream(Request(HELLO))
    assert next(reply) == "word"
    reply.close()
    assert server.requests[0].hung_up.wait(10)


def test_threads_sharing_a_model_each_get_their_own_reply(server, model):
    server.reply = lambda body: body["messages"][0]["content"]
    texts = [f"I am number {n}" for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda t: ask(model, 9, [{"role": "user", "content": t}])[0], texts)
    assert list(replies) == texts


def openai_refusal(names, body):
    return error(400, f"Unsupported parameter: '{names[0]}'. Use 'max_completion_tokens' instead.")


def validator_refusal(names, body):
    detail = [
        {"loc": ["body", n], "msg": "Extra inputs not permitted", "input": body} for n in names
    ]
    return say.as_json({"detail": detail}, 422)


@pytest.mark.parametrize("refusal", [openai_refusal, validator_refusal])
@pytest.mark.parametrize(
    ("unknown", "accepted"),
    [
        ({"stream_options"}, {"max_tokens"}),
        ({"max_tokens"}, {"stream_options", "max_completion_tokens"}),
        ({"stream_options", "max_tokens"}, {"max_completion_tokens"}),
        (FIELDS, set()),
    ],
)
def test_refused_fields_are_replaced_and_remembered(server, model, refusal, unknown, accepted):
    server.reply = lambda body: refusal(n, body) if (n := sorted(unknown & {*body})) else "Oui"
    assert ask(model, 50)[0] == "Oui"
    server.requests.clear()
    ask(model, 50)
    assert [FIELDS & {*request.body} for request in server.requests] == [accepted]


def test_openai_gets_the_new_limit_first_and_the_old_if_it_refuses(server, monkeypatch):
    monkeypatch.setattr(endpoint, "OPENAI_URL", server.url)
    server.queue(error(400, "Unrecognized request argument supplied: max_completion_tokens"))
    ask(OpenAIModel("gpt-4", api_key=KEY), 50)
    first, second = (request.body for request in server.requests)
    assert first["max_completion_tokens"] == second["max_tokens"] == 50


def test_model_that_may_not_stream_answers_in_one_piece(server, model):
    server.queue(error(400, "Your organization must be verified.", param="stream"))
    assert ask(model)[0] == "Noted, thank you."
    assert server.requests[1].body.keys() == {"model", "messages"}


def test_refusal_is_forgotten_when_the_other_form_failed_too(server, model):
    server.queue(error(400, "Bad max_tokens"), error(500))
    failure(model, max_tokens=50)
    ask(model, 50)
    assert server.requests[-1].body["max_tokens"] == 50


FAILURES = [
    ("wrong_key", error(401, "Incorrect API key provided")),
    ("wrong_key", say.as_json([{"error": {"message": "API key not valid."}}], 400)),
    ("wrong_key", error(403, "Forbidden")),
    ("rate_limit", error(429, "Rate limit reached. Upgrade on the billing page.")),
    ("rate_limit", Response([chunk("Bon"), event({"error": {"code": 429}}), DONE])),
    ("no_credit", error(429, "You exceeded your current quota", code="insufficient_quota")),
    ("no_credit", error(402)),
    ("unknown_model", error(404, "The model `x` does not exist", code="model_not_found")),
    ("unknown_model", error(404, 'model "x" not found, try pulling it first')),
    ("unknown_model", error(400, "Invalid model: x")),
    ("rate_limit", error(413, "Request too large: Limit 6000", code="rate_limit_exceeded")),
    ("context_overflow", error(413, "Request Entity Too Large")),
    ("not_an_api", say.as_json({"detail": "Not Found"}, 404)),
    ("not_an_api", error(404, "Invalid URL (POST /chat/completions)")),
    ("rate_limit", error(200, "Rate limit reached")),
    ("not_an_api", say.web_page(404)),
    ("not_an_api", say.web_page(200)),
    ("not_an_api", Response(["<p>Accès réservé</p>\n".encode("latin-1")], 200, "text/html")),
    ("not_an_api", Response(["404 page not found"], 404, "text/plain")),
    ("not_an_api", say.as_json({"status": "ok"})),
    ("not_an_api", say.as_json({"error": "Unexpected endpoint or method. Returning 200 anyway"})),
    ("stream_broken", say.broken("Bon")),
    ("stream_broken", Response([chunk("Bon")])),
    ("stream_broken", Response([])),
    ("stream_broken", Response([": busy\n\n"])),
    ("stream_broken", Response([chunk("Bon")], content_type="text/plain")),
    ("stream_broken", Response([chunk("Bon"), b"data: \xe9\n\n", DONE])),
    ("stream_broken", Response([WHOLE.replace("\n\n", "\n")])),
    ("stream_broken", Response([chunk("Bon"), 'data: {"choi\n\n', DONE])),
    ("stream_broken", streamed("Bon", finish_reason="error")),
    ("strict_turns", error(500, "Conversation roles must alternate user/assistant/user/...")),
    ("strict_turns", error(400, 'messages: first message must use the "user" role')),
    ("model_refused", streamed("Bon", finish_reason="content_filter")),
    ("model_refused", Response([chunk(refusal="I can't help.", finish_reason="stop"), DONE])),
    ("model_refused", error(400, "The response was filtered", code="content_filter")),
    ("empty_reply", streamed(" ", "\n")),
    ("out_of_room", error(400, "max_tokens or model output limit was reached.")),
    ("server_error", error(400, "max_tokens is too large: 50.")),
    ("server_error", say.web_page(502)),
    ("server_error", Response([chunk("Bon"), event({"error": {"message": "Oops"}}), DONE])),
    ("server_error", Response([chunk("Bon"), "event: error\ndata: {}\n\n", DONE])),
]


@pytest.mark.parametrize(("code", "response"), FAILURES)
def test_failure_is_one_sentence_and_is_not_retried(server, model, code, response):
    server.queue(response)
    problem = failure(model, max_tokens=50)
    assert (problem.code, len(server.requests)) == (code, 1)
    assert "\n" not in str(problem) and "<" not in str(problem)
    assert problem.translated("fr") != str(problem)
    assert ("whole_turns" in str(problem)) == (code == "strict_turns")
    assert ask(model)[0] == "Noted, thank you."


@pytest.mark.parametrize(("reason", "code"), [("length", "out_of_room"), ("stop", "empty_reply")])
def test_reply_spent_on_thinking_can_still_be_billed(server, model, reason, code):
    server.queue(streamed("<think>Hm", finish_reason=reason, usage=say.usage(9, 50)))
    problem = failure(model)
    assert (problem.code, problem.details["usage"]) == (code, Usage(9, 50))


@pytest.mark.parametrize(
    "reason",
    [
        "No endpoints found for acme/big",
        "This model is only supported in v1/responses and not in v1/chat/completions",
        "This deployment is paused",
    ],
)
def test_a_404_gives_the_servers_reason_without_the_key(server, model, reason):
    server.queue(error(404, f"{reason} (key {KEY})"))
    said = str(failure(model))
    assert reason in said and KEY not in said and "check the address" not in said


@pytest.mark.parametrize(
    ("name", "said", "retired"),
    [
        ("m", "The model `m` has been deprecated, learn more here", True),
        ("m", "The model `m` has been decommissioned and is no longer supported", True),
        ("m", "The model `m` does not exist or you do not have access to it", False),
    ],
)
def test_a_retired_model_is_called_so(server, name, said, retired):
    server.queue(error(404, said))
    problem = failure(OpenAIModel(name, base_url=server.url))
    assert (problem.code, "retired" in str(problem)) == ("unknown_model", retired)


def test_reasoning_that_is_only_in_the_total_is_output(server, model):
    server.queue(streamed("Oui", usage=say.usage(15, 5) | {"total_tokens": 720}))
    assert ask(model)[1] == Usage(15, 705)


@pytest.mark.parametrize(
    "refusal",
    [
        error(500, "System role not supported"),
        error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        error(400, "Unsupported value: 'messages[0].role' does not support 'system' here."),
        error(400, "Only user and assistant roles are supported!"),
        error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_a_refused_system_role_moves_into_the_user_message(server, model, refusal):
    server.reply = lambda body: refusal if body["messages"][0]["role"] == "system" else "Oui"
    for _ in range(2):
        ask(model, messages=[{"role": "system", "content": "Be brief."}, *HELLO])
    moved = [{"role": "user", "content": "Be brief.\n\nBonjour"}]
    assert [request.body["messages"] for request in server.requests[1:]] == [moved, moved]


@pytest.mark.parametrize(
    ("taken", "refusal", "tried"),
    [
        ("none", "", ["none"]),
        ("low", "`reasoning_effort` must be one of `low`, `medium`, `high`", ["none", "low"]),
        (None, "Unrecognized request argument supplied: reasoning_effort", ["none", None]),
        (None, "This model does not support thinking", ["none", "low", None]),
        (None, "Bad request", ["none", None]),
    ],
)
def test_a_summary_asks_for_the_least_reasoning_on_offer(server, model, taken, refusal, tried):
    server.reply = lambda b: "Oui" if b.get("reasoning_effort") == taken else error(400, refusal)
    for _ in range(2):
        list(model.stream(Request(HELLO, 50, "summary")))
    assert [request.body.get("reasoning_effort") for request in server.requests] == [*tried, taken]


def test_the_servers_models_are_listed(server, model):
    server.models = say.as_json({"data": [{"id": "b"}, {"id": "a"}, {"id": None}, 3]})
    assert model.offered() == ["a", "b"]


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("not_an_api", say.web_page()),
        ("not_an_api", say.as_json({"status": "ok"})),
        ("wrong_key", error(401, f"No to {KEY}")),
    ],
)
def test_a_failed_list_is_explained_without_the_key(server, model, code, answer):
    server.models = answer
    with pytest.raises(ModelError) as caught:
        model.offered()
    assert caught.value.code == code
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_address_without_v1_is_named_with_the_way_out(server):
    address = server.url.removesuffix("/v1")
    problem = failure(OpenAIModel("m", base_url=address))
    assert problem.code == "not_an_api" and address in str(problem) and "/v1" in str(problem)


def test_dead_server_is_named():
    address = f"http://127.0.0.1:{free_port()}/v1"
    problem = failure(OpenAIModel("m", base_url=address))
    assert problem.code == "server_unreachable" and address in str(problem)


@pytest.mark.parametrize(
    ("limit", "answer"),
    [
        ("LOCAL_SILENCE_SECONDS", say.mute()),
        ("LOCAL_SILENCE_SECONDS", say.hanging("Bon")),
        ("LOCAL_SILENCE_SECONDS", say.hanging(repeated=": busy\n\n")),
        ("LOCAL_SILENCE_SECONDS", say.hanging(repeated=chunk(""))),
        ("LONGEST_SECONDS", say.hanging(repeated=chunk("again "))),
    ],
)
def test_every_call_has_a_deadline(server, model, monkeypatch, limit, answer):
    monkeypatch.setattr(connection, limit, 0.2)
    server.queue(answer)
    assert failure(model).code == "server_timeout"


def test_a_finished_reply_is_kept_when_its_usage_never_comes(server, model, monkeypatch):
    monkeypatch.setattr(connection, "USAGE_SECONDS", 0.1)
    server.queue(Response([chunk("Oui", "stop")], repeated=": busy\n\n"))
    assert ask(model)[0] == "Oui"


OVERFLOWS = [
    "This model's maximum context length is 4096 tokens. However, your messages resulted in 5000.",
    "'max_tokens' is too large: 50. This model's maximum context length is 4096 tokens and your "
    "request has 5000 input tokens.",
    "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
    "Trying to keep the first 5000 tokens when context the overflows. However, the model is "
    "loaded with context length of only 4096 tokens.",
    "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)",
    "Prompt contains 5000 tokens, too large for model with 4096 maximum context length",
    "prompt is too long: 5,000 tokens > 4,096 maximum",
    "The input token count (5000) exceeds the maximum number of tokens allowed (4096).",
]


@pytest.mark.parametrize("wording", OVERFLOWS)
def test_overflow_gives_its_figures_and_teaches_the_window(server, model, wording):
    server.queue(error(400, wording))
    problem = failure(model, max_tokens=50)
    assert problem.code == "context_overflow" and "5,000 tokens for 4,096" in str(problem)
    assert model.context_window == 4096


def test_overflow_without_figures_leaves_the_window_unknown(server, model):
    server.queue(error(400, "Please reduce the length of the messages or completion."))
    assert (failure(model).code, model.context_window) == ("context_overflow", None)


@pytest.fixture
def host(monkeypatch):
    """The server that the environment's key is for."""
    with RecordingServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", f"hosts-{name}")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: hosts-gate")
        yield running


def test_environments_key_goes_to_the_environments_address(host):
    ask(OpenAIModel("m"))
    ask(OpenAIModel("m", base_url=host.url + "/"))
    for request in host.requests:
        assert request.headers["Authorization"] == "Bearer hosts-API_KEY"
        assert request.headers["OpenAI-Organization"] == "hosts-ORG_ID"
        assert request.headers["X-Gate"] == "hosts-gate"


def test_nothing_from_the_environment_goes_elsewhere_or_with_another_key(host, server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: hosts-gate\nAuthorization: hosts-token")
    ask(OpenAIModel("m", base_url=server.url))
    ask(OpenAIModel("m", base_url=host.url.replace("/v1", "/other/v1")))
    ask(OpenAIModel("m", api_key=""))
    ask(OpenAIModel("m", api_key=KEY))
    assert not any("hosts" in str(sent.headers) for sent in server.requests + host.requests)
    assert host.requests[-1].headers["Authorization"] == f"Bearer {KEY}"


def test_server_that_wants_a_key_when_none_was_given_says_so(server, monkeypatch):
    server.queue(error(401))
    assert failure(OpenAIModel("m", base_url=server.url)).code == "no_key"
    monkeypatch.setattr(endpoint, "OPENAI_URL", server.url)
    assert (failure(OpenAIModel("m")).code, len(server.requests)) == ("no_key", 1)


def test_redirect_is_reported_and_not_followed(server, model):
    with RecordingServer() as other:
        moved = {"Location": f"{other.url}/chat/completions?key={KEY}"}
        server.queue(Response([], 307, headers=moved))
        problem = failure(model)
    assert not other.requests
    assert other.url in str(problem) and KEY not in str(problem)


@pytest.mark.parametrize("place", ["api_key", "password", "query"])
@pytest.mark.parametrize("status", [200, 401, 500, "in the stream"])
def test_key_shows_in_no_error_repr_or_log(server, caplog, place, status):
    caplog.set_level(logging.DEBUG)
    given = {
        "api_key": {"base_url": server.url, "api_key": KEY},
        "password": {"base_url": server.url.replace("//", f"//me:{KEY}@")},
        "query": {"base_url": f"{server.url}?key={KEY}"},
    }
    model = OpenAIModel("m", **given[place])
    said = f"No to {KEY}, x={KEY[:-3]}... and sk-t****{KEY[-4:]}"
    in_stream = Response([event({"error": {"message": said}})])
    server.queue(in_stream if status == "in the stream" else error(status, said))
    problem = failure(model)
    shown = [model, vars(model), vars(problem), traceback.format_exception(problem), caplog.text]
    assert KEY[8:14] not in repr(shown) and KEY[-4:] not in repr(shown)
    assert problem.__cause__ is problem.__context__ is None
    assert model.base_url == server.url
    sent = server.requests[0]
    assert KEY in sent.path + sent.headers["Authorization"] or place == "password"


@pytest.mark.parametrize(
    "wrong",
    [
        {"name": " "},
        {"name": None},
        {"base_url": ""},
        {"base_url": "localhost:11434/v1"},
        {"base_url": KEY},
        {"base_url": f"http://localhost:{KEY}"},
        {"api_key": KEY + "\n"},
        {"api_key": KEY + "é"},
        {"api_key": KEY.encode()},
    ],
)
def test_bad_argument_is_refused_without_showing_the_key(wrong):
    with pytest.raises(BadArgumentError) as caught:
        OpenAIModel(**{"name": "m", "api_key": KEY} | wrong)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_making_a_model_does_not_import_openai():
    code = (
        "import sys; from memoire.models.openai import OpenAIModel; OpenAIModel('m');"
        "assert 'openai' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def real_url():
    with local_model(context=1024) as url:
        yield url


@pytest.mark.slow
def test_real_server_streams_within_the_limit_and_reports_its_cache(real_url):
    model = OpenAIModel(NAME, base_url=real_url)
    text, usage = ask(model, 8)
    assert text.strip() and not usage.estimated and 0 < usage.output_tokens <= 8
    assert 0 < ask(model, 8)[1].cached_tokens <= usage.input_tokens


def test_real_server_overflow_is_explained(real_url):
    model = OpenAIModel(NAME, base_url=real_url)
    problem = failure(model, messages=[{"role": "user", "content": "word " * 2000}])
    assert problem.code == "context_overflow" and problem.details["tokens"] > 2000
    assert model.context_window == 1024


UPSTREAM = {"error": {"message": "Tool names must be unique."}}


@pytest.mark.parametrize("raw", [UPSTREAM, json.dumps(UPSTREAM), "Tool names must be unique."])
def test_a_gateways_error_gives_the_upstream_reason(server, model, raw):
    server.queue(*[error(400, "Provider returned error", metadata={"raw": raw})] * 4)
    assert "Tool names must be unique" in str(failure(model))
