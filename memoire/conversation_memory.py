"""The first memory that a learner writes: a list that keeps only its last messages."""

from memoire.errors import require_count


class ConversationMemory:
    def __init__(self, max_messages: int = 10) -> None:
        require_count("max_messages", max_messages, least=0)
        self.max_messages = max_messages
        self.messages: list[dict[str, str]] = []

    def ajouter(self, role: str, contenu: str) -> None:
        """Add a message. When there are too many, the oldest leaves, as in a queue."""
        self.messages.append({"role": role, "contenu": contenu})
        while len(self.messages) > self.max_messages:
            self.messages.pop(0)

    def obtenir_historique(self) -> list[dict[str, str]]:
        """A copy of the messages, which the caller may change freely."""
        return [dict(message) for message in self.messages]

    def compter(self) -> int:
        return len(self.messages)

    def vider(self) -> None:
        self.messages.clear()
