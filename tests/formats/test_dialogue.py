from datetime import datetime

import pytest

from memoire import read_conversations
from memoire.formats.conversation import FileError
from memoire.formats.dialogue import pasted
from tests.outside import ROOT


def said(text, **roles):
    [conversation] = pasted.read(text, "pasted", roles)
    return [(message.role, message.content) for message in conversation.messages]


@pytest.mark.parametrize(
    ("user", "assistant"),
    [
        ("User: ", "Assistant: "),
        ("UTILISATEUR\u00a0: ", "assistant\u202f:\u00a0"),
        ("user:", "bot:"),
        ("**Utilisateur :** ", "**Assistant** : "),
        ("## User\n\n", "---\n\n## Assistant\n"),
        ("### 🧑 **Vous** :\n", "### 🤖 ChatGPT\n"),
        ("# User\n", "# Assistant\n"),
        ("You said:\n", "ChatGPT said:\n"),
        ("Vous avez dit\u00a0:\n", "ChatGPT a dit\u00a0:\n"),
        ("Q: ", "R: "),
        ("\x1b[32mUser:\x1b[0m ", "\x1b[1;34mAssistant:\x1b[0m "),
        ("[10:32] Client : ", "[10:33] Conseiller : "),
        ("10:32 - Client : ", "10:33 - Agent Marie : "),
        ("Alice (client) : ", "Agent (Marie) : "),
        ("- **Human:** ", "- **Claude:** "),
        ("You\n", "ChatGPT\n"),
        ("[user]\n", "**Assistant**\n"),
    ],
)
def test_speakers_are_found_however_they_are_written(user, assistant):
    text = f"{user}Salut, toi\n{assistant}Oui :\n\n  à 10:30\n" * 2
    assert said(text) == [("user", "Salut, toi"), ("assistant", "Oui :\n\n  à 10:30")] * 2


@pytest.mark.parametrize(
    "answer",
    [
        "Voici.\nNote: un détail\nÉtape 1 : ouvrir\nhttps://example.org",
        "Voici.\n```\nUser: a\nAssistant: b\n```\nFin.",
        "```yaml\nuser: root\n```",
        "Un quiz.\nQuestion : où ?\nRéponse : ici\nModèle : X200\nSystème : Linux",
        "Plan :\n## User\n- Client : paie\n> User: cité\nAgent",
        "Voici.\n```\njamais fermé",
    ],
)
def test_lines_that_only_look_like_speakers_stay_in_their_message(answer):
    text = f"User: a\nAssistant: {answer}\nUser: b"
    assert said(text) == [("user", "a"), ("assistant", answer), ("user", "b")]


def test_under_headings_a_quoted_dialogue_stays_in_its_message():
    text = "## User\nUser: a\nAssistant: b\n### Assistant\n## Assistant\nc"
    assert said(text) == [("user", "User: a\nAssistant: b\n### Assistant"), ("assistant", "c")]


def test_a_title_names_and_full_dates_are_kept():
    text = "# Colis\nDate : lundi\n[14/03/2026 10:32] Al (client) : a\n[10:33] Agent : b"
    [found] = pasted.read(text, "pasted")
    assert found.title == "Colis"
    labels = [(message.name, message.at) for message in found.messages]
    assert labels == [("Al", datetime(2026, 3, 14, 10, 32)), (None, None)]
    assert [note.code for note in found.notes] == ["text_above"]


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("Alice: a\nBob: b", ["Alice", "Bob"]),
        ("Titre\nAlice : a\nNote : x\nBob : b\nAlice : c", ["Alice", "Bob"]),
        ("## Alice\na\n## Bob\nb\n## Alice\nc", ["Alice", "Bob"]),
        ("Alice: a\nBob: b\nAlice: c\nBot: d", ["Alice", "Bob"]),
        ("[9:01] Client : a\n[9:02] Bot : b\n[9:03] Marie : c", ["Marie"]),
    ],
)
def test_unknown_speakers_are_named_and_can_be_mapped(text, unknown):
    with pytest.raises(FileError) as caught:
        said(text)
    assert (caught.value.code, caught.value.details["unknown"]) == ("file_unknown_roles", unknown)
    assert said(text, Alice="user", Bob="assistant", Marie="assistant")[1] == ("assistant", "b")


@pytest.mark.parametrize(
    "text", ["", "Il pleut.\nNote : demain aussi.", "# Guide\n## Usage\nLire."]
)
def test_text_with_no_speaker_is_told_what_can_be_read(text):
    with pytest.raises(FileError, match=r"User:.*CSV.*ChatGPT"):
        said(text)


def test_a_text_file_is_read_by_its_content():
    [found] = read_conversations(ROOT / "tests/data/tables/dialogue.txt")
    assert [message.role for message in found.messages] == ["user", "assistant"] * 2


def turns(dialogue):
    """Each message's side by its initial, the names, and the notes."""
    [found] = pasted.read(dialogue.replace(" / ", "\n"), "pasted")
    sides = "".join(message.role[0] for message in found.messages)
    return sides, [message.name for message in found.messages if message.name], found.notes


@pytest.mark.parametrize(
    ("rest", "sides", "names"),
    [
        ("Customer: human please / Support: refund done / Customer: ok / Support: bye", "uaua", []),
        ("Client : un humain / Technicien : voilà / Client : merci", "uau", []),
        ("Technicien : Bonjour / Client : merci", "au", []),
        ("Customer: human please / Support: done", "ua", []),
        ("Me: my code is 42 / Bot: noted", "ua", []),
        ("Customer: ok / Sarah: refund done / Customer: thanks", "uau", ["Sarah"]),
        ("Sarah: hi / Customer: ok / Sarah: done / Customer: thanks", "auau", ["Sarah"] * 2),
        ("Agent (Bob): hi / Bob: still there?", "aa", ["Bob"] * 2),
    ],
)
def test_whoever_takes_over_from_a_bot_is_a_speaker(rest, sides, names):
    assert turns(f"Customer: Hi / Bot: Hello / {rest}")[:2] == ("ua" + sides, names)


@pytest.mark.parametrize(
    "rest",
    [
        "Sarah: I am taking over / Customer: thanks",
        "Support: 0800 123 456 / Customer: thanks",
        "Technicien : Paul Martin / Client : merci",
    ],
)
def test_a_label_in_doubt_stays_in_its_message_and_its_line_is_given(rest):
    sides, _, [note] = turns(f"Customer: Hi / Bot: Hello / {rest}")
    assert (sides, note.code, note.details["line"]) == ("uau", "text_doubt", 3)


@pytest.mark.parametrize("field", ["Order: late", "Modèle : X200", "Imei: 3520 9900"])
def test_a_field_between_two_turns_of_the_customer_is_no_speaker(field):
    assert turns(f"Bot: Hello / Customer: broken / {field} / Customer: well?")[0] == "auu"


@pytest.mark.parametrize(
    ("dialogue", "sides", "names", "code"),
    [
        ("Customer: a / Sarah: b / Customer: c / Tom: d", "uaua", ["Sarah", "Tom"], "assistant"),
        ("Client : a / Imei : 3520 / Jean-Luc : b", "ua", ["Jean-Luc"], "assistant"),
        ("Alice: a / Assistant: b / - Flavour: mint", "ua", ["Alice"], "user"),
        ("## Léa / a / ## Agent / b / ## Léa / c", "uau", ["Léa"] * 2, "user"),
        ("Boutique : Lyon / Client : a / Tom : b / Client : c", "uau", ["Tom"], "assistant"),
    ],
)
def test_names_that_face_one_known_side_are_the_other(dialogue, sides, names, code):
    *found, notes = turns(dialogue)
    assert (found, notes[0].code) == ([sides, names], f"names_as_{code}")


@pytest.mark.parametrize("other", ["Supervisor", "N2"])
def test_what_is_no_name_is_still_asked_about(other):
    with pytest.raises(FileError, match=other):
        turns(f"Agent: a / {other}: b / Agent: c")


def test_mapped_columns_leave_the_dialogues_of_a_folder_readable(tmp_path):
    (tmp_path / "a.csv").write_text("partie,propos\nuser,a\nbot,b\n")
    (tmp_path / "b.txt").write_text("User: c, d\nAssistant: e, f\n")
    found = read_conversations(tmp_path, columns={"role": "partie", "content": "propos"})
    assert [[m.content for m in each.messages] for each in found] == [["a", "b"], ["c, d", "e, f"]]


def test_a_lone_heading_that_may_be_the_missing_side_gets_a_note():
    sides, _, [note] = turns("## Customer / a / ## Sarah / b")
    assert (sides, note.code, note.details["line"]) == ("u", "text_doubt", 3)
