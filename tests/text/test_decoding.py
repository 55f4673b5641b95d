import random

import pytest

from memoire import MemoireError
from memoire.text.decoding import decoded

TEXTS = [
    "Q : Où ça ?\nR : À Orléans, près du château.\n",
    "rôle;texte\nclient;Ma commande n’est pas arrivée.\nagent;Désolée, je vérifie.\n",
    "User: Hi\nAssistant: Hello\n",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize(
    "encoding", "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 mac_roman".split()
)
def test_a_short_file_reads_the_same_in_each_encoding(text, encoding):
    assert decoded(text.replace("\n", "\r\n").encode(encoding), "a.txt") == text


def test_a_quoted_charset_is_only_text():
    text = 'Mon fichier a <meta charset="cp1252">, et « été » s’affiche mal.'
    assert decoded(text.encode(), "a.txt") == text


def test_binary_data_is_refused_by_name():
    with pytest.raises(MemoireError, match=r"photo\.jpg is not a text file"):
        decoded(b"\xff\xd8\xff" + random.Random(0).randbytes(5000), "photo.jpg")


@pytest.mark.parametrize("odd", "→✓\u200b😀\x1b")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_never_taken_for_something_else(odd, encoding):
    text = f"role;texte\nclient;À d{odd}emain{odd}!!\n"
    assert decoded(text.encode(encoding), "a.csv") == text


def test_a_terminals_colours_are_not_binary_data():
    text = "\x1b[1mUser:\x1b[0m Hi\n\x1b[32mAssistant:\x1b[0m Hello\n"
    assert decoded(text.encode(), "a.txt") == text
