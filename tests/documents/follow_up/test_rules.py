"""Follow-ups rewritten with no model, and the check on what a model writes."""

import random
from statistics import mean

import pytest

from benchmarks.rewriting import SETS, nearness, trials
from memoire import Message
from memoire.documents import policy
from memoire.documents.follow_up.checks import accepted
from memoire.documents.follow_up.courtesy import is_courtesy
from memoire.documents.follow_up.rules import Query, rewrite
from tests.outside import shared

PARIS = "Quel est le plafond hôtel à Paris ?"
BERLIN = "Quel est le plafond hôtel à Berlin ?"
LONDON = "What is the hotel limit in London?"


def said(*questions):
    return [m for text in questions for m in (Message("user", text), Message("assistant", "…"))]


def rows(text):
    text = text.replace("PARIS", PARIS).replace("BERLIN", BERLIN).replace("LONDON", LONDON)
    return [tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()]


FOLLOW_UPS = """
PARIS | Et pour Berlin ? | BERLIN
PARIS | Merci ! Et à Berlin, c'est combien ? | BERLIN
PARIS | Qu’en est-il de Berlin ? | BERLIN
PARIS | pareil pour Berlin stp | BERLIN
LONDON | same for Madrid | What is the hotel limit in Madrid?
LONDON | And New York? | How about Paris? | What is the hotel limit in Paris?
PARIS | Et pour Niort ? | Quel est le plafond hôtel à Niort ?
"""


@pytest.mark.parametrize("row", rows(FOLLOW_UPS), ids=lambda row: row[-2])
def test_follow_up_becomes_a_whole_question(row):
    *earlier, question, expected = row
    language = "fr" if expected.endswith(" ?") else "en"
    assert rewrite(question, said(*earlier), policy(language)).text == expected


# Each ends with words of the right passage's title.
LEANING = """
PARIS | Berlin ? | Hôtels à Berlin
PARIS | et berlin | Hôtels à Berlin
PARIS | Et les repas ? | Repas à Paris
PARIS | Et les repas à Lyon ? | Repas à Lyon
LONDON | what about meals | Meals in London
Are taxis reimbursed? | what about trains | Trains
PARIS | Et si je vais à Berlin ? | Hôtels à Berlin
PARIS | Et à Berlin, quel est le plafond ? | Hôtels à Berlin
Le taxi est-il remboursé ? | Et les trains ? | Trains
Comment réserver un taxi ? | Est-il remboursé ? | Taxis
Comment réserver le train ? | Combien ça coûte ? | Trains
Je vais à Lyon. | Quel est le plafond hôtel là-bas ? | Hôtels à Lyon
LONDON | How much for meals there? | Meals in London
LONDON | Does it include breakfast? | Hotels in London
"""


@pytest.mark.parametrize("row", rows(LEANING), ids=lambda row: row[-2])
def test_other_follow_ups_are_searched_for_with_the_earlier_question(row):
    earlier, question, title = row
    documents = policy("fr" if earlier.endswith((" ?", "Lyon.")) else "en")
    assert rewrite(question, said(earlier), documents) == Query(question, (earlier,))
    assert title in documents.search(question, earlier=[earlier])[0].title


@pytest.mark.parametrize(
    "question",
    ["Et la météo ?", "Et le Hilton ?", "Le train est-il remboursé ?", "Faut-il un justificatif ?"],
)
def test_a_new_subject_is_searched_for_alone(question):
    assert rewrite(question, said(PARIS), policy("fr")) == Query(question)


UNTOUCHED = """
Bonjour | Merci beaucoup ! | ok | Thanks, that's helpful. | Et voilà | Et toi ? | Ça va ? | 👍
Et comment déposer une note de frais ? | And how do I book a train? | BERLIN | Alice | 42
Je pars à Berlin demain. | It is too expensive. | C'est cher. | Il fait beau. | Et je pars lundi.
Faut-il un justificatif ? | Y a-t-il un délai ? | Is there a deadline? | Le train est-il remboursé ?
Is it possible to get an advance? | Est-il possible de louer une voiture ? | Quelle heure est-il ?
What is an advance and when is it paid? | If I lose a receipt, is it refunded? | plafond repas Lyon
Est-ce que les taxis sont remboursés ? | Qu'est-ce qu'une avance ? | Où est le bureau de Berlin ?
Un stagiaire peut-il louer une voiture ? | Can interns use their own car? | C'est quoi une avance ?
Combien de temps faut-il pour être remboursé ? | How long does it take to get paid? | Pourquoi ?
Et les taxis sont-ils remboursés ? | Et pour annuler, on fait comment ? | Autre question | Help
Vraiment ? | Really? | Et la météo ? | Et le week-end ? | Et le petit-déjeuner ?
Combien ça coûte de louer une voiture ? | What does the policy say about taxis? | Are you there?
Comment le bureau est ouvert ? | And taxis are covered? | Et le train prend combien de temps ?
"""


@pytest.mark.parametrize("text", [cell for row in rows(UNTOUCHED) for cell in row])
def test_anything_else_stays_as_typed(text):
    assert rewrite(text, said(PARIS), policy("fr")).text == text


def test_follow_up_stays_broken_once_its_start_has_left_the_window():
    assert rewrite("Et à Lyon ?", said("Et pour Berlin ?")).text == "Et à Lyon ?"
    assert rewrite("Et à Lyon ?", [Message("assistant", "180 EUR à Paris.")]).text == "Et à Lyon ?"


def test_huge_messages_are_left_alone():
    huge = "et " * 300_000
    assert rewrite(huge, said(PARIS)).text == huge
    assert rewrite("Et Berlin ?", said(*[huge] * 50, PARIS)).text == BERLIN
    assert accepted(huge, huge, said(huge)) is None


def test_any_jumble_of_words_gives_text():
    pool = [*(FOLLOW_UPS + UNTOUCHED).split(), "", "\x00", "ß", "İ", "ﬁ", "e\u0301", "-", "½"]
    dice, documents = random.Random(4), policy("fr")
    for _ in range(1500):
        *earlier, question, written = (
            dice.choice(["", "Et ", "and "]) + " ".join(dice.choices(pool, k=dice.randint(1, 6)))
            for _ in range(4)
        )
        assert rewrite(question, said(*earlier), documents).text.strip() or not question.strip()
        assert accepted(written, question, said(*earlier)) != "" or not question


def test_the_right_passage_is_always_sent_and_nearly_always_first():
    done = [*trials(SETS / "tuning"), *trials(SETS / "fresh")]
    assert all(trial.sent for trial in done)
    assert mean(trial.found for trial in done) >= 132 / 139


@pytest.mark.parametrize("year", [2019, 2020])
def test_rules_are_no_further_from_people_than_the_untouched_question(year):
    figures = nearness(shared(f"data/rewrites/cast{year}.jsonl"))
    assert all(
        ours >= typed for ours, typed in zip(figures["rules"], figures["as typed"], strict=True)
    )


@pytest.mark.parametrize(
    "text", ["Bonjour", "merci beaucoup !", "OK, thanks a lot", "How are you?", "Bonne journée"]
)
def test_courtesy_is_courtesy(text):
    assert is_courtesy(text)


@pytest.mark.parametrize(
    "text",
    ["Merci, et Berlin ?", "Is it good?", "Comment ça marche ?", "Nice ?", "Et la note ?", PARIS],
)
def test_question_is_no_courtesy(text):
    assert not is_courtesy(text)


@pytest.mark.parametrize(
    "wrapping", ['"{}"', "« {} »", "Standalone question: {}", "**Question autonome :**\n`{}`"]
)
def test_rewrite_is_taken_out_of_its_wrapping(wrapping):
    assert accepted(wrapping.format(BERLIN), "Et pour Berlin ?", said(PARIS)) == BERLIN


GOOD = """
PARIS | Et pour Berlin ? | Quel est le montant maximal remboursé pour une nuit d'hôtel à Berlin ?
PARIS | et les repas | Quel est le plafond de remboursement des repas à Paris ?
PARIS | Et Lyon ? | Et pour manger ? | Quel est le plafond des repas à Lyon ?
PARIS | Et Berlin ? | Quelle est la différence ? | Quel écart de plafond entre Paris et Berlin ?
PARIS | Le petit-déjeuner est inclus ? | Le petit-déjeuner est-il inclus dans le plafond à Paris ?
PARIS | Comment réserver un train ? | Comment puis-je réserver un train ?
PARIS | Et si je dépasse ? | Que se passe-t-il si je dépasse le plafond hôtel à Paris ?
PARIS | Pourquoi ? | Pourquoi ce plafond hôtel à Paris ?
LONDON | and food? | What is the limit for meals in London?
LONDON | Does it include tax? | Does the London hotel limit include taxes?
How much is the Aero 13? | How long is the warranty? | How long is the warranty on the Aero 13?
Tell me about the Aero 13. | And the Terra? | Tell me about the Terra.
"""
POOR = """
PARIS | Et pour Berlin ? | Le plafond hôtel à Berlin est de 150 EUR.
PARIS | Et pour Berlin ? | Le plafond hôtel à Berlin est élevé.
PARIS | Et pour Berlin ? | What is the hotel limit in Berlin?
PARIS | Et pour Berlin ? | PARIS
PARIS | Et pour Berlin ? | Et pour Berlin ?
PARIS | Et pour Berlin ? | Qu'en est-il pour Berlin ?
PARIS | Et pour Berlin ? | Quelle est la population de Berlin ?
PARIS | Et pour Berlin ? | Quel est le plafond hôtel à Paris pour Berlin ?
PARIS | Et pour Berlin ? | Quel est le plafond hôtel à Berlin en 2024 ?
PARIS | Et pour Berlin ? | Quel est le plafond du Hilton à Berlin ?
PARIS | Et pour Berlin ? | Berlin est une belle ville. Voulez-vous un hôtel à Berlin ?
PARIS | Et pour Berlin ? | BERLIN PARIS
PARIS | Et pour Berlin ? |
PARIS | Et les repas ? | PARIS
PARIS | Bonjour | PARIS
PARIS | Comment réserver un train ? | PARIS
LONDON | Does it include tax? | Does it include any tax?
LONDON | Does it include tax? | Yes, the hotel limit in London includes tax.
LONDON | what about Madrid | What is the hotel limit?
LONDON | what about Madrid | I'm sorry, I can't help with that.
"""


@pytest.mark.parametrize("row", rows(GOOD), ids=lambda row: row[-1])
def test_good_rewrite_is_accepted(row):
    *earlier, question, written = row
    assert accepted(written, question, said(*earlier)) == written


@pytest.mark.parametrize("row", rows(POOR), ids=lambda row: row[-1])
def test_poor_rewrite_is_refused(row):
    *earlier, question, written = row
    assert accepted(written, question, said(*earlier)) is None
