"""The models that we name are current, and the default is named in one place."""

import re

import pytest

from memoire import count_tokens
from memoire.models.openai.retired import shutdown_dates
from memoire.models.prices import price_of, window_of
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
from tests.outside import ROOT


def named_in(*patterns):
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        text = path.read_text(encoding="utf-8")
        yield from ((path.name, name) for name in re.findall(r"\b(?:gpt-|o\d-)[\w.-]*\w", text))


def test_no_model_that_we_offer_has_a_shutdown_date():
    dates = shutdown_dates()
    assert str(dates["gpt-4o-mini"]) == "2027-01-14"  # the package's list is still understood
    source = ("memoire/**/*.py", "memoire/words/*.toml", "memoire/data/lessons/*.txt")
    named = list(named_in(*source, "examples/*.py", ".streamlit/*.toml", "README.md"))
    assert ("tokens.py", DEFAULT_MODEL) in named
    assert [(file, name) for file, name in named if name in dates] == []


def test_the_source_names_the_default_once_and_the_docs_agree():
    named = named_in("memoire/**/*.py", "memoire/**/*.toml", "memoire/**/*.txt")
    assert [file for file, name in named if name == DEFAULT_MODEL] == ["tokens.py"]
    for page in ("docs/command.md", "docs/hosting.md", "docs/library.md", "examples/*.py"):
        assert DEFAULT_MODEL in [name for _, name in named_in(page)]


def test_the_default_has_a_price_a_window_and_a_tokenizer():
    doubt = tokenizer_for(DEFAULT_MODEL).doubt
    assert price_of(DEFAULT_MODEL) and window_of(DEFAULT_MODEL)
    assert doubt is None or doubt.code == "no_vocabulary"


def test_a_program_that_names_the_old_default_keeps_its_figures():
    assert price_of("gpt-4o-mini").of(100_000, 10_000) == pytest.approx(0.021)
    assert count_tokens("Où est la gare ?", model="gpt-4o-mini") == count_tokens("Où est la gare ?")
