import string
import tomllib

from memoire.words import LANGUAGES, catalogue, say
from tests.outside import ROOT


def fields(entry):
    forms = entry if isinstance(entry, list) else [entry]
    return {name for form in forms for _, name, _, _ in string.Formatter().parse(form) if name}


def test_every_entry_is_in_both_languages_with_the_same_blanks():
    for key, entry in catalogue().items():
        assert set(entry) == set(LANGUAGES), key
        assert fields(entry["en"]) == fields(entry["fr"]), key


def test_no_key_is_in_two_files():
    files = (ROOT / "memoire/words").glob("*.toml")
    keys = [key for file in files for key in tomllib.loads(file.read_text(encoding="utf-8"))]
    assert sorted(keys) == sorted(set(keys))


def test_numbers_follow_the_language():
    assert "1,200" in say("beyond_budget", "en", budget=1200)
    assert "1\u202f200" in say("beyond_budget", "fr", budget=1200)


def test_a_decision_has_one_colon_where_the_page_cuts_its_heading():
    decisions = [entry for key, entry in catalogue().items() if key.startswith("decision_")]
    assert {sentence.count(": ") for entry in decisions for sentence in entry.values()} == {1}
