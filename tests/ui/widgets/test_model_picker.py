"""Choosing a server and its model, on the page."""

import json

import pytest

from memoire.ui.hosting import host
from memoire.ui.state.providers import ModelChoice
from tests.outside import free_port
from tests.pages import opened, press, ran, say, words
from tests.recording_server import as_json


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setattr(host, "personal", True)
    monkeypatch.setenv("MEMOIRE_STORE", "memory://")
    return ran(opened().selectbox("provider_en").set_value("typed"))


def field(app, label):
    return next(each for each in [*app.text_input, *app.selectbox] if each.label == label)


def fill(app, address, name="small", key="sk-mine"):
    for label, text in ("Server address", address), ("Model name", name), ("API key", key):
        ran(field(app, label).set_value(text))
    return app


def test_correcting_a_port_asks_only_for_the_key_again(app, server):
    fill(app, f"http://127.0.0.1:{free_port()}/v1")
    ran(field(app, "Server address").set_value(server.url))
    assert (field(app, "Model name").value, field(app, "API key").value) == ("small", "")


@pytest.mark.parametrize(
    ("address", "key", "label"),
    [("127.0.0.1:80800", "", "“Server address” must"), ("http://127.0.0.1:1", "é", "“API key”")],
)
def test_an_error_names_the_field_by_its_label(app, address, key, label):
    shown = words(fill(app, address, key=key))
    assert label in shown
    assert "base_url" not in shown and "api_key" not in shown


def test_a_missing_key_points_to_its_field(app):
    ran(app.selectbox("provider_en").set_value("openai"))  # refused before anything is sent
    chat = say(app, "Hello").session_state["visit"].chat
    assert chat.current is None or chat.current.stored.job.done.wait(30)
    assert "type yours in “API key”" in words(ran(app))


def test_a_click_lists_the_servers_models(app, server):
    server.models = as_json({"data": [{"id": "small"}, {"id": "large"}]})
    fill(app, server.url, name="")
    assert field(press(app, "List this"), "Model name").options == ["large", "small"]
    ran(field(app, "Model name").set_value("large"))
    assert app.session_state["memory"].model.name == "large"


def test_a_list_that_fails_says_why_and_keeps_the_name(app):
    press(fill(app, f"http://127.0.0.1:{free_port()}/v1"), "List this")
    assert "can't be reached" in words(app)
    assert field(app, "Model name").value == "small"


def test_a_choice_comes_back_without_its_secrets_and_only_where_it_is_allowed(app, monkeypatch):
    fill(app, "http://me:secret-1@127.0.0.1:1/v1?token=secret-2", key="secret-3")
    saved = app.session_state["visit"].choice.saved()
    assert "secret" not in json.dumps(saved)
    choice = ModelChoice()
    assert choice.restore(saved).code == "key_not_kept"
    assert (choice.address, choice.name, choice.key) == ("http://127.0.0.1:1/v1", "small", "")
    monkeypatch.setattr(host, "personal", False)
    choice = ModelChoice()
    assert choice.restore(saved).code == "server_not_offered"
    assert choice.model(None).name == "reader"
