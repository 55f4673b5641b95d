"""The default model is named in one place, and is known to the libraries."""

import re

from memoire.models.prices import price_of, window_of
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
from tests.outside import ROOT


def named_in(*patterns):
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        text = path.read_text(encoding="utf-8")
        yield from ((path.name, name) for name in re.findall(r"\b(?:gpt-|o\d-)[\w.-]*\w", text))


def test_the_source_names_the_default_once_and_the_docs_agree():
    named = named_in("memoire/**/*.py", "memoire/**/*.toml", "memoire/**/*.txt")
    assert [file for file, name in named if name == DEFAULT_MODEL] == ["tokens.py"]
    for page in ("docs/command.md", "docs/hosting.md", "docs/library.md", "examples/*.py"):
        assert DEFAULT_MODEL in [name for _, name in named_in(page)]


def test_the_default_has_a_price_a_window_and_a_tokenizer():
    doubt = tokenizer_for(DEFAULT_MODEL).doubt
    assert price_of(DEFAULT_MODEL) and window_of(DEFAULT_MODEL)
    assert doubt is None or doubt.code == "no_vocabulary"
