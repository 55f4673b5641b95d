import re

import pytest

from memoire import Assistant, Full, MemoireError, Memory, Usage, Window, count_tokens
from memoire.documents import policy
from memoire.prompt.record import Record
from tests.browser import App, Tab, expect
from tests.fakes import Scripted, text_of
from tests.lab.test_replay import studied, tariff
from tests.local_model import NAME, local_model

PARIS, FOLLOW_UP = "Quel est le plafond hôtel à Paris ?", "Et pour Berlin ?"
BERLIN = "Quel est le plafond hôtel à Berlin ?"


def after_paris(model=None, strategy=None, **options):
    memory = Memory(strategy or Window(), model=model)
    assistant = Assistant(memory, documents=policy("fr"), **options)
    assistant.ask(PARIS)
    return assistant


def rewriting(written):
    return Scripted(reply=lambda r: written if r.purpose == "rewrite" else "Voici la réponse.")


def finds_berlin(reply):
    return reply.sources[:1] == policy("fr").search(BERLIN, 1)


def test_paris_then_berlin_with_no_key():
    assistant = after_paris()
    assert all(said in assistant.memory.messages[1].text for said in ("180 EUR TTC", "4.2"))
    reply = assistant.ask(FOLLOW_UP)
    assert reply.standalone == BERLIN
    assert finds_berlin(reply)
    assert reply.sources[0].title in reply.text
    assert assistant.memory.messages[2].text == FOLLOW_UP
    assert reply.context.tokens == count_tokens(reply.context.messages) == reply.usage.input_tokens


def test_without_rewriting_or_without_memory_the_follow_up_breaks():
    assert not finds_berlin(after_paris(rewrite=False).ask(FOLLOW_UP))
    assert not finds_berlin(after_paris(strategy=Window(k=0)).ask(FOLLOW_UP))


def test_the_rewrite_is_for_the_search_and_never_streams():
    model = rewriting(BERLIN)
    assistant = after_paris(model)
    assert model.sent("rewrite") == []
    stream = assistant.stream(FOLLOW_UP)
    assert "".join(stream) == "Voici la réponse."
    assert [call.purpose for call in stream.reply.calls] == ["rewrite", "answer"]
    asked = model.requests[-1].messages[-1]["content"]
    assert asked.endswith(FOLLOW_UP)
    assert BERLIN not in asked
    assert "Reformulez" in text_of(model.sent("rewrite")[0].messages)


def test_the_rewriter_sees_only_what_the_strategy_keeps():
    model = rewriting(BERLIN)
    after_paris(model, Window(k=1)).ask(FOLLOW_UP)
    assert "Paris" not in text_of(model.sent("rewrite")[0].messages)


@pytest.mark.parametrize(
    "written",
    [
        "Le plafond à Berlin est de 999 euros par nuit.",
        "Berlin est une très belle ville. " * 30,
        "What is the hotel ceiling in Berlin?",
        "",
        RuntimeError("down"),
    ],
)
def test_a_poor_rewrite_falls_back_to_the_rules(written):
    assistant = after_paris(rewriting(written))
    assert assistant.ask(FOLLOW_UP).standalone == BERLIN
    assert Record.read(assistant.memory.messages[-1]).rewriter == "fallback"


def test_a_reasoning_model_gets_more_room_to_rewrite():
    model = Scripted("180.", [Usage(50, 500)], BERLIN, "150.")
    assert after_paris(model).ask(FOLLOW_UP).standalone == BERLIN
    assert model.sent("rewrite")[1].max_tokens > 2000


@pytest.mark.parametrize("courtesy", ["Bonjour", "Merci !"])
def test_a_greeting_stays_a_greeting(courtesy):
    model = rewriting(BERLIN)
    assistant = after_paris(model)
    assistant.memory.add("assistant", "Pour quelle ville ?")
    reply = assistant.ask(courtesy)
    assert (reply.standalone, reply.sources, len(reply.calls)) == (courtesy, [], 1)


def test_it_says_when_the_documents_dont_tell():
    assistant = after_paris()
    reply = assistant.ask("Quelle est la capitale du Pérou ?")
    assert (reply.sources, "documents" in reply.text) == ([], True)
    messages = assistant.memory.messages
    assert Record.read(messages[3]).request(messages, 3) == reply.context.messages


def test_a_replay_bills_the_passages_and_the_rewrites():
    model = rewriting(BERLIN)
    assistant = after_paris(model, Full())
    assistant.ask(FOLLOW_UP)
    study, case = studied(assistant.memory.messages, [])
    sent = sum(count_tokens(request.messages) for request in model.requests)
    assert study.row([case], Full(), tariff()).input_tokens == sent


def test_documents_of_the_wrong_type_are_refused():
    with pytest.raises(MemoireError, match="Documents"):
        Assistant(Memory(Window()), documents="policy.md")


def berlins_article():
    return policy("fr").search(BERLIN)[0].title.rpartition("Article ")[2].split()[0]


def test_paris_then_berlin_in_the_browser(browser, tmp_path):
    with App() as app, Tab(browser, f"{app.url}?documents=policy", locale="fr-FR") as tab:
        expect(tab.say(PARIS)).to_contain_text("180 EUR TTC")
        expect(tab.say(FOLLOW_UP)).to_contain_text(BERLIN)
        expect(tab.messages.last).to_contain_text(berlins_article())
        tab.click("Avec et sans")
        rewritten, typed = tab.page.locator("[class*=st-key-asked_again]").all()
        expect(rewritten).to_contain_text(berlins_article())
        expect(typed).not_to_contain_text(berlins_article())
        expect(tab.say("Est-il payé d’avance ?")).to_contain_text("avec les questions précédentes")

        (tmp_path / "zoo.md").write_text("# Girafes\n\nLes girafes mangent à 9 heures.", "utf-8")
        (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.4\n\x00\x01")
        tab.unfold("Documents")
        tab.upload(tmp_path / "zoo.md")
        expect(tab.say("Quand mangent les girafes ?")).to_contain_text("9 heures")
        tab.upload(tmp_path / "scan.pdf")
        expect(tab.sidebar.get_by_role("alert")).to_contain_text("scan.pdf")


def test_paris_then_berlin_on_a_weak_real_model(browser):
    with (
        local_model(2048) as url,
        App(OPENAI_BASE_URL=url, MEMOIRE_MODEL=NAME) as app,
        Tab(browser, f"{app.url}?documents=policy&lang=fr") as tab,
    ):
        tab.say(PARIS)
        expect(tab.say(FOLLOW_UP)).to_contain_text(re.compile("appels? de reformulation"))
        # The wording is the model's own, so its rewrite may be kept or replaced.
        kept = "reformulé par le modèle" in tab.messages.last.inner_text()
        found = tab.messages.last.locator("summary")
        expect(found).to_contain_text("Berlin" if kept else berlins_article())


@pytest.mark.parametrize(
    ("follow_up", "title"), [("Et les taxis ?", "Taxis"), ("Et le train ?", "Trains")]
)
def test_a_subjects_own_article_beats_a_mention_in_the_citys(follow_up, title):
    assert after_paris().ask(follow_up).sources[0].title.endswith(title)


@pytest.mark.parametrize(
    ("follow_up", "standalone", "quoted"),
    [
        ("What about Berlin?", "How much for a hotel in Berlin?", "150 EUR"),
        ("Does it include breakfast?", "Does it include breakfast?", "Hotels in Paris"),
        ("And the weather?", "And the weather?", "documents"),
    ],
)
def test_the_reader_answers_a_follow_up_from_the_right_passage(follow_up, standalone, quoted):
    assistant = Assistant(Memory(Window()), documents=policy("en"))
    assistant.ask("How much for a hotel in Paris?")
    reply = assistant.ask(follow_up)
    assert reply.standalone == standalone
    assert quoted in reply.text
