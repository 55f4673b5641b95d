import pytest

from memoire import ConversationMemory


def test_keeps_the_last_messages():
    memory = ConversationMemory(max_messages=3)
    for i, text in enumerate(["Bonjour", "Salut !", "Ca va ?", "Oui et toi ?"]):
        memory.ajouter(("user", "assistant")[i % 2], text)
    assert memory.compter() == 3
    assert memory.obtenir_historique() == [
        {"role": "assistant", "contenu": "Salut !"},
        {"role": "user", "contenu": "Ca va ?"},
        {"role": "assistant", "contenu": "Oui et toi ?"},
    ]
    memory.vider()
    assert memory.messages == []


def test_history_is_the_callers_to_change():
    memory = ConversationMemory()
    memory.ajouter("user", "Bonjour")
    history = memory.obtenir_historique()
    history[0]["contenu"] = "changed"
    history.clear()
    assert memory.messages == [{"role": "user", "contenu": "Bonjour"}]


def test_zero_keeps_none():
    memory = ConversationMemory(0)
    memory.ajouter("user", "Bonjour")
    assert memory.compter() == 0


@pytest.mark.parametrize("size", [-1, 2.5, "3", None, True])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="max_messages"):
        ConversationMemory(size)
