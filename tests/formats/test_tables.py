from datetime import datetime

import pytest

from memoire import read_conversations
from memoire.formats.conversation import FileError
from memoire.formats.reading import read_data
from memoire.formats.roles import role_of
from memoire.formats.tables import table
from tests.outside import ROOT

PAIR = [("user", "Salut"), ("assistant", "Oui")]


def read(text, **mappings):
    return table.read(table.find_rows(text, "t.csv"), "t.csv", **mappings)


def said(conversation):
    return [(message.role, message.content) for message in conversation.messages]


def refusal(text, **mappings):
    with pytest.raises(FileError) as caught:
        read(text, **mappings)
    assert caught.value.translated("fr") != str(caught.value)
    return caught.value


def test_roles_are_known_whatever_their_case_accents_and_spacing():
    words = ["HUMAN", " End-User ", "Conseillère", "GPT-4o", "Système", "observation", "Alice", ""]
    roles = ["user", "user", "assistant", "assistant", "system", "tool", None, None]
    assert [role_of(word) for word in words] == roles


def test_a_mapped_role_wins_and_must_exist():
    assert role_of("AGENT", {"agent": "user"}) == "user"
    with pytest.raises(FileError, match="boss"):
        role_of("user", {"Alice": "boss"})


@pytest.mark.parametrize(
    "text",
    [
        "role,content\nuser,Salut\nassistant,Oui",
        "RÔLE ; Texte\nUtilisateur ; Salut\nConseiller ; Oui\n",
        "speaker\tmessage\nHuman\tSalut\nAI\tOui\n",
        "role|text\nuser|Salut\nbot|Oui\n",
        "# Chat\n\n| **Rôle** | Message |\n|:--|--:|\n| Client | Salut |\n| Agent | Oui |\n\nFin.",
        'sep=;\nrole;content\n"user"; "Salut"\nassistant;Oui\n',
        'Export "mars, 2026;;\n;;\n;role;content\n\n;user;Salut\n;;\n;Role;Content\n;bot;Oui\n',
        "Client : Dupont\nrole,content\nuser,Salut\n# relu\nassistant,Oui\n2 lignes\n",
        "Question;Réponse\nSalut;Oui\n",
        "user,assistant\nSalut,Oui\n",
        "id,author,message,response\n1,Alice,Salut,Oui\n",
        "user,Salut\nassistant,Oui\n",
        "tweet_id,author_id,inbound,text\n1,115712,True,Salut\n2,shop,False,Oui\n",
        "id,ticket_id,incoming,body,body_text\n1,7,1,<p>Salut</p>,Salut\n2,7,0,<p>Oui</p>,Oui\n",
        "Ticket ID,Author,Author role,Comment\n7,Al,End-user,Salut\n7,Bo,Admin,Oui\n",
        "auteur,type,message\nAl,client,Salut\nBo,agent,Oui\n",
        "role,content,text\nuser,Salut,\nassistant,Oui,\n",
        "role,text,date\nbot,Oui,2026-03-02 09:31\nuser,Salut,2026-03-02 09:30\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    assert [said(each) for each in read(text)] == [PAIR]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_ticket_column_splits_interleaved_rows(encoding):
    text = (ROOT / "tests/data/tables/helpdesk.csv").read_text(encoding="utf-8")
    first, second = read_data(text.replace("\n", "\r\n").encode(encoding), "export")
    assert (first.title, second.title) == ("T-1", "T-2")
    assert [message.name for message in first.messages] == ["Éloïse", "Inès", "Éloïse"]
    assert first.messages[1].content == 'Désolée ; je regarde.\nQuel est son "numéro" ?'
    assert second.messages[1].at == datetime(2026, 3, 14, 14, 5)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"' + "a,\n" * 150_000 + 'b"', "a,\n" * 150_000 + "b"),
        ('"""Bonjour"" dit-il"', '"Bonjour" dit-il'),
        ('un écran 27"', 'un écran 27"'),
        ('"Voici :\nUser: a\nAssistant: b"', "Voici :\nUser: a\nAssistant: b"),
    ],
    ids=["huge", "quotation", "inches", "dialogue"],
)
def test_a_cell_comes_whole(cell, text):
    assert said(read(f"role,content\nuser,{cell}\nbot,Oui")[0]) == [("user", text), PAIR[1]]


@pytest.mark.parametrize(("other", "month"), [("13/02/2026", 2), ("02/13/2026", 1)])
def test_the_whole_column_says_whether_the_day_comes_first(other, month):
    [found] = read(f"date,heure,role,text\n01/02/2026,9:30,user,a\n{other},9:31,bot,b\n")
    assert (found.messages[0].at.month, found.messages[0].at.minute) == (month, 30)


def test_ambiguous_dates_are_left_out_and_named():
    [found] = read("date,role,text\n02/02/2026,user,Salut\n03/02/2026,bot,Oui\n")
    assert said(found) == PAIR
    assert [message.at for message in found.messages] == [None, None]
    assert 'line 3, "03/02/2026"' in found.notes[0]


def test_what_is_left_out_is_said():
    [found] = read("ticket,role,text,date,prio\n1,user,a,hier,2\n1,bot,,,2\n2,bot,,,1\nTotal,,,,3")
    codes = ["table_unread", "table_remarks", "dates_unreadable", "table_no_text", "table_empty"]
    assert [note.code for note in found.notes] == codes


def test_unknown_columns_then_roles_can_be_mapped():
    text = "Export\nquand;partie;propos\n2026-03-02;Alice;Salut\n2026-03-02;N2;Oui\n"
    error = refusal(text)
    assert error.code == "file_unknown_columns"
    assert error.details["header"] == ["quand", "partie", "propos"]
    columns = {"role": "Partie", "content": "propos", "at": "quand"}
    assert refusal(text, columns=columns).details["unknown"] == ["Alice", "N2"]
    [found] = read(text, columns=columns, roles={"alice": "user", "N2": "assistant"})
    assert said(found) == PAIR
    assert found.messages[0].name == "Alice"
    assert refusal(text, columns={"role": "qui"}).code == "table_no_column"
    assert refusal(text, columns={"colour": "quand"}).code == "table_bad_field"


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("Titre\nrole,text,message\nuser,a,b\n", "table_two_columns", 2),
        ('role,text\nuser,"a\nb"\nbot,"c\nuser,d\n', "table_open_quote", 4),
        ('role,text\nuser,"a\nbot,"c, d"\n', "table_open_quote", 2),
        ('role,text\nuser,"Bonjour" dit-il\nbot,Oui\n', "table_open_quote", 2),
        ('role,text\nuser,a\nbot,"dis \\"oui\\", vite"\n', "table_open_quote", 3),
        ("role,text\nuser,a\nbot,oui, merci\n", "table_extra_cells", 3),
        ("role,text\nuser,a\nla suite\nbot,b\n", "table_short_row", 3),
        ("role,text\n,a\n,b\n", "table_no_role", 2),
        ("role,text\n", "table_no_rows", None),
    ],
)
def test_a_broken_table_gets_the_cause_and_the_line(text, code, line):
    error = refusal(text)
    assert (error.code, error.details.get("line")) == (code, line)


@pytest.mark.parametrize(
    "text",
    [
        "User: hello, you\nAssistant: hi, there\n",
        "Alice: hello, you\nBob: hi, there\n",
        "Lundi, matin\n[10:32] Client : oui, merci\n[10:33] Agent : bien, au revoir\n",
        "User: read this\nrole,content\nuser,hi\nAssistant: done\n",
        "## User\nUne FAQ\n## Assistant\n| Question | Réponse |\n|---|---|\n| a | b |\n",
        "Il pleut, dit-elle.\nOui, un peu.\n",
        "",
    ],
)
def test_a_dialogue_or_prose_with_commas_is_no_table(text):
    assert not table.find_rows(text, "t.csv")


def tickets(header, values=("T1", "T1", "T2", "T2")):
    rows = [f"{value};{role};{text}" for value, (role, text) in zip(values, PAIR * 2, strict=True)]
    return "\n".join([f"{header};role;text", *rows])


@pytest.mark.parametrize(
    "header",
    ["Ticket Ref", "Référence", "Issue key", "interaction_id", "N° de demande", "zendeskTicketId"],
)
def test_a_header_with_a_ticket_stem_splits_rows_only_if_its_values_repeat(header):
    assert [(x.title, said(x)) for x in read(tickets(header))] == [("T1", PAIR), ("T2", PAIR)]
    [whole] = read(tickets(header, "1234"))
    assert [note.code for note in whole.notes] == ["table_unread"]


@pytest.mark.parametrize("header", ["Lot", "Ticket status", "Requester id"])
def test_an_unread_column_with_runs_is_suggested_for_conversations(header):
    [whole] = read(tickets(header))
    assert f'--column conversation="{header}"' in whole.notes[1]
    assert len(read(tickets(header), columns={"conversation": header})) == 2


@pytest.mark.parametrize(
    ("first", "second", "names", "notes"),
    [
        ("Customer", "Sarah", [None, "Sarah"], ["names_as_assistant"]),
        ("Jean de Witt", "Agent", ["Jean de Witt", None], ["names_as_user"]),
        ("Customer (Jane)", "Agent - Bob", ["Jane", "Bob"], []),
    ],
)
def test_names_in_the_role_column_are_kept_and_given_a_side(first, second, names, notes):
    [found] = read(f"from,message\n{first},Salut\n{second},Oui\n")
    assert said(found) == PAIR
    assert [message.name for message in found.messages] == names
    assert [note.code for note in found.notes] == notes


@pytest.mark.parametrize(
    "who",
    [
        "Zorg,Blip",
        "Customer,Agent,Sarah",
        "Customer,Sarah,Internal note",
        "Customer,Agent (private)",
        "Bot,Jane,Bob,Jane",
        "Customer (Jane),Jane",
    ],
)
def test_roles_that_cannot_be_inferred_are_asked_about(who):
    text = "role,text\n" + "".join(f"{word},a\n" for word in who.split(","))
    assert refusal(text).code == "file_unknown_roles"


def test_a_question_and_an_answer_may_be_headed_with_whose_they_are(tmp_path):
    path = tmp_path / "qa.csv"
    path.write_text("Question du client;Réponse de l'agent\nOù ?;Ici.\n", encoding="utf-8")
    [conversation] = read_conversations(path)
    assert [(m.role, m.text) for m in conversation.messages] == [
        ("user", "Où ?"),
        ("assistant", "Ici."),
    ]
