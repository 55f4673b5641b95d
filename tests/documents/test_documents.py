"""Reading documents, cutting them, searching them, and the reader's answers from them."""

import io
import re

import pytest

from memoire import Documents, MemoireError, Passage, count_tokens
from memoire.documents import files, pdf, policy
from memoire.reader.replying import reply
from memoire.reader.sources import Said, Sent
from memoire.text import blocks
from memoire.words import say
from tests.pdfs import pdf_of

HANDBOOK = """# Staff handbook
## Annual leave
Staff receive 27 days a year. Up to 5 days carry over to March.
## Sickness
Tell your manager before 10 a.m. A doctor's note is needed after 3 days.
## Parental leave
A new parent receives 16 weeks on full salary.
## Remote work
Up to 2 days a week may be worked away from the office.
## Payroll
Salaries are transferred on the 26th of each month.
## Resignation
The notice period is 2 months.
## Travel
### Hotels
#### Berlin
Up to 145 EUR a night.
#### Oslo
Up to 190 EUR a night.
### Meals
#### Berlin
Up to 38 EUR a day.
#### Oslo
Up to 55 EUR a day.
"""
MANUAL = """CAFETIÈRE BRUNA

1. Mise en service
Remplissez le réservoir, puis appuyez 3 secondes sur le bouton.
2. Entretien
2.1 Nettoyage
Le bac passe au lave-vaisselle. Essuyez la buse après chaque
usage avec un chiffon humide.
2.2 Détartrage
Tous les 3 mois, versez une dose de produit.
3. Pannes
3.1 Erreur E1
Le réservoir est vide.
3.2 Erreur E2
Le moulin est bloqué.
Article 4 – Garantie. L’appareil est couvert pendant 2 ans.
"""
FAQ = """Q: How long does shipping take?
A: Orders arrive within 4 working days.

Q: Can I return an item?
A: Yes. You have 30 days, and the label is prepaid.

Q: Which payment methods do you accept?
A: Visa, PayPal and bank transfer.

How do I reset my password?
Follow the link on the sign-in page.
"""
RULES = """ANIMAUX
Ils sont admis sur demande, pour 8 € par nuit.

DÉPÔT DE GARANTIE
Il est de 400 €, rendu sous 10 jours.

NUISANCES
Le silence est demandé de 22 h à 7 h.

DÉCHETS
Les conteneurs sont au bout de l’allée.

STATIONNEMENT
Une place est réservée dans la cour.
"""
PRICES = """Rates
=====

Hotels
------
| City | Ceiling |
|---|---|
| Paris | 181 EUR |
| Berlin | 152 EUR |

Meals
-----
| Meal | Paris | Berlin |
|---|---|---|
| Lunch | 26 EUR | 23 EUR |
| Dinner | 41 EUR | 37 EUR |
"""
LEAFLET = """The swimming pool opens at 6:30 am. A swim costs £5.20 for adults.

The sauna opens at noon. It costs £6 per visit. Towels are compulsory.

Squash courts can be booked seven days ahead. A court costs £11 for 40 minutes.

Parking is free for two hours. After that it costs £1 an hour.
"""
PLANS = """Plan\tPrice\tStorage
Starter\t$9\t10 GB
Team\t$29\t200 GB

Refunds are given within 30 days for annual billing. Monthly billing is not refunded.
"""


def documents(text):
    return Documents.from_data([("notes.txt", text.encode())])


def answer(source, question, search=None, earlier=()):
    said = [Said(text, "user") for text in earlier]
    return reply(Sent(said, question, source.search(search or question)))


@pytest.mark.parametrize(
    ("language", "question", "article"),
    [
        ("fr", "Quel est le plafond hôtel à Paris ?", "4.2"),
        ("fr", "Quel est le plafond hôtel à Berlin ?", "4.4"),
        ("fr", "Quel est le plafond repas à Londres ?", "5.5"),
        ("fr", "Quel est le plafond hôtel à Tokyo ?", "4.8"),
        ("fr", "plafond hotel a tombouctou", "4.8"),
        ("fr", "Quel est le plafond taxi à Berlin ?", "3.1"),
        ("fr", "J’ai perdu ma facture, que faire ?", "6.3"),
        ("fr", "Que dit l’article 4.2 ?", "4.2"),
        ("en", "What is the hotel ceiling in Paris?", "4.2"),
        ("en", "What is the hotel cap in Paris?", "4.2"),
        ("en", "What is the hotel limit in Paris?", "4.2"),
        ("en", "What is the hotel ceiling in Berlin?", "4.4"),
        ("en", "What is the hotel ceiling in Tokyo?", "4.8"),
        ("en", "How much can I spend on food in New York?", "5.7"),
        ("en", "What is the ceiling for trains?", "2.1"),
        ("en", "Can I take a cab?", "3.1"),
    ],
)
def test_the_policy_gives_the_right_article_first(language, question, article):
    assert f"Article {article} " in policy(language).search(question)[0].title


@pytest.mark.parametrize(
    ("language", "bare"), [("fr", "Et pour Berlin ?"), ("en", "And for Berlin?")]
)
def test_a_bare_follow_up_misses_the_hotel_article(language, bare):
    found = policy(language).search(bare)
    assert len(found) == 3 and all("Berlin" in p.title and "150" not in p.text for p in found)


def test_both_policies_have_the_same_articles_and_amounts():
    def figures(language):
        pattern = r"Article [\d.]+|\d\d (?:EUR|GBP|USD)"
        return [re.findall(pattern, p.title + p.text) for p in policy(language).passages]

    assert figures("fr") == figures("en")


@pytest.mark.parametrize("language", ["fr", "en"])
@pytest.mark.parametrize(
    "query",
    [
        *("", "?", "Bonjour", "Merci, bonne journée !", "Good night", "What is my name?"),
        *("What is the weather in Paris?", "Quelle est la capitale du Pérou ?", "D’accord"),
        *("Who won the World Cup?", "Donne-moi une recette de crêpes"),
    ],
)
def test_small_talk_and_other_subjects_find_nothing(language, query):
    assert policy(language).search(query) == []


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (HANDBOOK, "How many vacation days do I get?", "27 days"),
        (HANDBOOK, "What do I do if I'm ill?", "10 a.m."),
        (HANDBOOK, "Can I work from home?", "2 days a week"),
        (HANDBOOK, "When do I get paid?", "26th"),
        (HANDBOOK, "How do I quit?", "2 months"),
        (HANDBOOK, "How long is maternity leave?", "16 weeks"),
        (HANDBOOK, "hotel Berlin", "145"),
        (HANDBOOK, "What is the food allowance in Berlin?", "38"),
        (HANDBOOK, "What is the accommodation limit in Oslo?", "190"),
        (MANUAL, "Comment enlever le calcaire ?", "3 mois"),
        (MANUAL, "Comment nettoyer la buse ?", "chaque usage"),
        (MANUAL, "Que signifie l’erreur E2 ?", "moulin"),
        (MANUAL, "Combien de temps dure la garantie ?", "2 ans"),
        (MANUAL, "Comment installer la cafetière ?", "3 secondes"),
        (FAQ, "When will my delivery arrive?", "4 working"),
        (FAQ, "Can I send back a jumper?", "30 days"),
        (FAQ, "Can I pay with PayPal?", "PayPal"),
        (FAQ, "I forgot my password, what should I do?", "link"),
        (RULES, "Puis-je venir avec mon chien ?", "8 €"),
        (RULES, "Quel est le montant de la caution ?", "400"),
        (RULES, "Jusqu’à quelle heure peut-on faire du bruit ?", "22 h"),
        (RULES, "Où sortir les poubelles ?", "conteneurs"),
        (RULES, "Où garer ma voiture ?", "cour"),
    ],
    ids=lambda value: value[:20],
)
def test_everyday_questions_are_answered_from_any_document(text, question, expected):
    assert expected in answer(documents(text), question)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (HANDBOOK, "What is the hotel ceiling in Tokyo?"),
        (PRICES, "What is the hotel ceiling in Tokyo?"),
        (PRICES, "What is the dinner ceiling in Tokyo?"),
        (MANUAL, "What is erreur E9?"),
    ],
    ids=lambda value: value[:20],
)
def test_another_places_figure_is_never_the_answer(text, question):
    assert answer(documents(text), question) == say("reader_not_in_documents")


@pytest.mark.parametrize(
    ("question", "search", "earlier", "figures"),
    [
        ("hotel ceiling Berlin", None, [], ["152"]),
        ("And for Berlin?", "hotel Berlin", ["What is the hotel ceiling in Paris?"], ["152"]),
        ("And hotels?", "hotel Berlin", ["What is lunch in Berlin?"], ["152"]),
        ("How much is dinner in Berlin?", None, [], ["37"]),
    ],
)
def test_the_reader_quotes_only_the_row_asked_about(question, search, earlier, figures):
    assert re.findall(r"\d+", answer(documents(PRICES), question, search, earlier)) == figures


def test_without_passages_the_reader_still_converses():
    source = policy("en")
    assert "Alice" in answer(source, "What is my name?", earlier=["My name is Alice."])
    assert answer(source, "Thanks!") == say("reader_welcome")
    assert answer(source, "I have a parrot.") == say("reader_noted")
    assert answer(source, "wifi password") == say("reader_not_in_documents")
    assert blocks.read_cited(blocks.cited(source.passages)) == list(source.passages)


def test_a_title_carries_its_parents():
    titles = [passage.title for passage in documents(HANDBOOK).passages]
    assert "Staff handbook › Travel › Meals › Berlin" in titles


def test_steps_and_code_are_not_headings():
    steps = documents("SETUP\n1. Open the lid\n2. Add water\n3. Press Start\n")
    code = documents("# Setup\n```\n# a comment\n```\n")
    assert [p.title for p in steps.passages + code.passages] == ["SETUP", "Setup"]


@pytest.mark.parametrize("separator", [". ", ".\n\n", "\n", " ", ""])
def test_long_text_is_cut_within_bounds_and_loses_nothing(separator):
    text = separator.join(f"Règle numéro {n} du séjour" for n in range(400))
    passages = documents(f"# Rules\n{text}").passages
    assert max(count_tokens(passage.text) for passage in passages) <= 275
    assert "".join("".join(p.text for p in passages).split()) == "".join(text.split())


def test_each_piece_of_a_long_table_keeps_the_header():
    rows = [f"| Part P{n} | {n + 1000} EUR |" for n in range(200)]
    source = documents("# Parts\n| Item | Price |\n|---|---|\n" + "\n".join(rows))
    assert len(source) > 5 and all(p.text.startswith("| Item | Price |") for p in source.passages)
    assert [row for p in source.passages for row in p.text.splitlines()[2:]] == rows
    assert re.findall(r"\d{4}", answer(source, "How much is the P150?")) == ["1150"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_every_usual_encoding_reads_the_same(encoding, ending):
    data = MANUAL.replace("\n", ending).encode(encoding)
    assert Documents.from_data([("notes.txt", data)]).passages == documents(MANUAL).passages


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_cut_like_its_text_whatever_its_name(password):
    source = Documents.from_data([("notes.txt", pdf_of(MANUAL, password=password))])
    assert source.passages == documents(MANUAL).passages


def test_a_pdf_without_headings_is_titled_by_page():
    source = Documents.from_data(
        [("a.pdf", pdf_of("Doors open at 9.\n1", "Dogs wait outside.\n2"))]
    )
    assert source.search("dogs") == [Passage("a.pdf, p. 2", "Dogs wait outside.")]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "document_empty"),
        (b"\xef\xbb\xbf \n", "document_empty"),
        (bytes(range(256)), "document_binary"),
        (b"PK\x03\x04word/document.xml" + bytes(range(255, 0, -1)), "document_binary"),
        (pdf_of(""), "document_scanned"),
        (pdf_of("Secret", password="key"), "document_locked"),
        (pdf_of("Cut short")[:200], "document_corrupt"),
        (pdf_of(*[""] * (pdf.MAX_PAGES + 1)), "document_too_many_pages"),
        (b"a" * (files.MAX_CHARACTERS + 1), "document_too_long"),
        (None, "document_missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_by_name(tmp_path, data, code):
    path = tmp_path / "upload.pdf"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(MemoireError, match=r"upload\.pdf") as refusal:
        Documents.read(path)
    assert refusal.value.code == code


def test_a_folder_gives_its_documents_and_not_its_pictures(tmp_path):
    (tmp_path / "faq.md").write_text(FAQ, encoding="utf-8")
    (tmp_path / "logo.png").write_bytes(b"\x89PNG")
    assert len(Documents.read(tmp_path)) == 4


@pytest.mark.parametrize("heading", ["Hôtels à {}", "Hôtels\n### {}"])
def test_a_town_that_the_lexicon_lacks_is_still_another_place(heading):
    towns = [f"## {heading.format(town)}\nLe plafond est de 90 €.\n" for town in ("Niort", "Lyon")]
    source = documents("".join(towns))
    assert source.search("Quel est le plafond hôtel à Poitiers ?") == []
    assert "Niort" in source.search("Quel est le plafond hôtel à Niort ?")[0].title


@pytest.mark.parametrize("text", [LEAFLET, "# Centre\n" + LEAFLET, LEAFLET.replace("\n\n", "\n")])
def test_prose_without_headings_is_cut_by_paragraph(text):
    assert [p.text for p in documents(text).passages] == LEAFLET.strip().split("\n\n")


@pytest.mark.parametrize(
    "text",
    [
        "The sauna opens at noon.\n\nIt costs £6 per visit.\n\nNo children.",
        "Every visitor brings two things.\n\n- a towel\n\n- a padlock",
        "Le sauna ouvre à midi.\n\nToutefois, le lundi, la porte reste close.",
    ],
)
def test_a_paragraph_that_continues_another_stays_with_it(text):
    assert [passage.text for passage in documents(text).passages] == [text]


@pytest.mark.parametrize("frame", ["{}", "# Prices\n{}# Contact\nCall the desk."])
@pytest.mark.parametrize(
    ("question", "search", "earlier", "price"),
    [
        ("How much is a squash court?", None, [], "£11"),
        ("How much does the sauna cost?", None, [], "£6"),
        ("How much does it cost?", "sauna cost", ["When does the sauna open?"], "£6"),
        ("How much is it?", "squash court", ["How far ahead can I book a squash court?"], "£11"),
        ("And the sauna?", "sauna cost", ["What does a swim cost?"], "£6"),
    ],
)
def test_a_price_is_that_of_its_paragraphs_subject(frame, question, search, earlier, price):
    quoted = answer(documents(frame.format(LEAFLET)), question, search, earlier)
    assert re.findall(r"£\d+", quoted) == [price]


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("Une indem-\nnité est due.", "Une indemnité est due."),
        ("Ask for reim-\n  burse-\nment.", "Ask for reimbursement."),
        ("Un justificatif de domi\xad\ncile.", "Un justificatif de domicile."),
        ("Over a thous-\nand.", "Over a thousand."),
        ("De-\nmandez-le.", "Demandez-le."),
        ("Le télé-\ntravail et le hand-\nbook.", "Le télétravail et le handbook."),
        ("A short-\nage of part-\ntime staff.", "A shortage of part-time staff."),
        ("A 30-\nday trial.", "A 30-day trial."),
        ("For the self-\nemployed.", "For the self-employed."),
        ("Que faut-\nil faire.", "Que faut-il faire."),
        ("For pre-\nand post-sale help.", "For pre- and post-sale help."),
        ("A co-\npay is due. The co-pay is low.", "A co-pay is due. The co-pay is low."),
    ],
)
def test_a_word_broken_by_the_margin_is_whole_again(broken, whole):
    assert [passage.text for passage in documents(broken).passages] == [whole]


def test_a_word_broken_across_pages_is_found():
    data = pdf_of("Ask the desk for reim-\n1", "bursement within 9 days.\n2")
    assert "9 days" in answer(Documents.from_data([("a.pdf", data)]), "When is reimbursement?")


@pytest.mark.parametrize("title", ["", "# Pricing\n", "# Plans and refunds\n"])
def test_an_earlier_question_does_not_take_over_a_line_that_answers_this_one(title):
    source = documents(title + PLANS + "# Contact\nCall the desk.")
    earlier = ["What does the Starter plan cost?"]
    assert re.findall(r"\d+", answer(source, "Can I get a refund?", None, earlier)) == ["30"]
    assert "10 GB" in answer(source, "And the storage?", "Starter storage", earlier)


def test_an_earlier_place_does_not_take_over_either():
    source = documents(PRICES.replace("\nMeals", "\nPets cost 12 EUR a night.\n\nMeals"))
    quoted = answer(source, "Are pets allowed?", None, ["What is the hotel ceiling in Paris?"])
    assert re.findall(r"\d+", quoted) == ["12"]


def test_paths_may_come_in_a_list(tmp_path):
    (path := tmp_path / "faq.md").write_text(FAQ, encoding="utf-8")
    assert Documents.read([path, str(path)]).passages == Documents.read(path).passages * 2
    assert len(Documents.read(tmp_path.glob("*.md"))) == 4


@pytest.mark.parametrize(
    ("given", "name"),
    [(None, "NoneType"), ([3], "int"), (b"text", "bytes"), (io.StringIO("text"), "StringIO")],
)
def test_what_is_not_a_path_is_refused_by_its_type(given, name):
    with pytest.raises(MemoireError, match=f"not {name}"):
        Documents.read(given)
