"""The keyword engine: terms, sentences, the lexicon and the index."""

import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoire.search import Index, lexicon, sentences, term, terms
from memoire.search.concepts import concepts
from memoire.search.dates import Period, periods
from memoire.search.messages import keys_of
from memoire.search.passages import Field
from tests.outside import ROOT


@pytest.mark.parametrize(
    "forms",
    [
        "l'hôtel HOTELS l’Hôtel",
        "habite habitez habiter habitait",
        "live lives living lived",
        "allergie allergique allergy allergic",
        "remboursé remboursement rembourser remboursait",
        "préférée prefere préférés",
        "sœur soeurs",
        "bought buying",
        "story stories",
    ],
)
def test_forms_of_a_word_share_a_term(forms):
    assert len(set(terms(forms))) == 1


def test_unrelated_words_keep_their_own_terms():
    assert len(set(terms("Paris parent mari mars mère mer car care"))) == 8


def test_a_word_has_one_term_whatever_surrounds_it():
    assert terms("the trains are") == terms("les trains sont") == terms("trains")


def test_stemming_is_safe_across_threads():
    words = [f"{a}{b}{c}issements" for a in "bcdfg" for b in "aeiou" for c in "lmnprtvz"]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            stems = list(pool.map(term, words))
    finally:
        sys.setswitchinterval(interval)
    assert all(stem[:3] == word[:3] for stem, word in zip(stems, words, strict=True))


def test_the_stemmer_is_loaded_on_first_use_only():
    code = "import sys, memoire.search; sys.exit('snowballstemmer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(
    "expected",
    [
        ["M. Petit paie 3.50 €.", "Et vous ?", "Oui !"],
        ["See Dr. Lee at 9 a.m. tomorrow.", "Write to a.b@example.org."],
        ["My size is M.", "I like it."],
        ["Il a dit « Non. »", "Voir art. 4.2."],
    ],
)
def test_sentences_end_where_a_person_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_list_items_are_sentences():
    assert sentences("Plan:\n- eggs\n2. milk\n---") == ["Plan:", "eggs", "milk"]


def test_lexicon_tells_false_friends_apart():
    assert "cat" in lexicon.meaning("chats", "fr").names
    assert "cat" not in lexicon.meaning("chats", "en").names


def test_lexicon_is_consistent():
    files = (ROOT / "memoire" / "data" / "lexicon").glob("*.toml")
    names = [name for file in files for name in tomllib.loads(file.read_text(encoding="utf-8"))]
    assert len(names) == len(set(names))
    for topic in lexicon.topics().values():
        assert topic.near <= set(names)
        assert topic.kind in ("thing", "attribute", "being", "type", "light")


def ranked(index, query):
    scores = index.scores_for(keys_of(query))
    return sorted(scores, key=lambda number: (-scores[number], number))


def test_rare_words_count_for_more():
    index = Index(["hotel in Paris", "hotel in Berlin", "hotel rules", "taxi rules"])
    assert ranked(index, "Berlin hotels")[:2] == [1, 0]


def test_related_words_are_found_after_the_word_itself():
    index = Index(["I play the violin", "a fine instrument", "a red sofa"])
    assert ranked(index, "instrument") == [1, 0]
    assert list(index.scores_for({term("instrument"): 1})) == [1]


def test_one_city_does_not_find_another():
    [berlin] = concepts("Berlin")
    assert Field(["Paris"]).matches(berlin) == {}


TEXT = st.lists(st.sampled_from("dog puppy Lyon city the hôtel hotels 42".split())).map(" ".join)


@given(st.lists(TEXT), TEXT, st.integers(0, 12))
def test_first_texts_score_as_an_index_of_only_those(texts, query, first):
    keys = keys_of(query)
    assert Index(texts).scores_for(keys, first=first) == Index(texts[:first]).scores_for(keys)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What happened on May 8th, 2023?", [Period(2023, 5, 8)]),
        ("Et le 1er août ?", [Period(None, 8, 1)]),
        ("En février 2024 ou en mars ?", [Period(2024, 2), Period(None, 3)]),
        ("Where was I in May?", [Period(None, 5)]),
        ("Anything in 2022?", [Period(2022)]),
        ("May I march on?", []),
    ],
)
def test_dates_are_read_in_both_languages(question, expected):
    assert periods(question) == expected


def test_a_day_that_does_not_exist_is_close_to_none():
    assert [p.closeness(date(2026, 3, 1)) for p in periods("Le 31 février 2026 ?")] == [0]


def test_a_search_short_of_effort_keeps_its_rarest_terms():
    index = Index(["train"] * 20 + ["zebra"])
    assert list(index.scores_for(dict.fromkeys(terms("train zebra"), 1), effort=1)) == [20]
