"""An expense assistant in LangChain: it rewrites a follow-up, searches the policy, then answers.

    python examples/expense_assistant.py memory://
    python examples/expense_assistant.py sqlite:///conversations.db
    python examples/expense_assistant.py postgresql://localhost/memoire
    python examples/expense_assistant.py redis://localhost

It needs langchain-openai and OPENAI_API_KEY. OPENAI_BASE_URL points it at another server.
"""

import argparse
from typing import Any

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import Runnable, RunnableBranch, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_openai import ChatOpenAI

from memoire import Documents, Window, open_store
from memoire.langchain import ChatHistory, memory_step

REWRITE = (
    "Reformule le dernier message en une question qui se comprend sans la conversation. "
    "N'y réponds pas : écris seulement la question."
)
ANSWER = (
    "Tu es l'assistant des notes de frais. Réponds d'après ces articles, et cite celui que tu "
    "utilises. S'ils ne suffisent pas, dis-le.\n\n{articles}"
)
QUESTIONS = ["Quel est le plafond hôtel à Paris ?", "Et pour Berlin ?"]


def expense_chain(model: ChatOpenAI) -> Runnable[dict[str, Any], str]:
    policy = Documents.example("fr")
    remember = memory_step(Window(max_tokens=1200), model=model)

    def call(system: str) -> Runnable[dict[str, Any], str]:
        prompt = ChatPromptTemplate(
            [("system", system), MessagesPlaceholder("history"), ("human", "{question}")]
        )
        return prompt | remember | model | StrOutputParser()

    def search(query: str) -> str:
        return "\n\n".join(f"[{found.title}]\n{found.text}" for found in policy.search(query))

    # The rewrite serves the search alone: the answering call gets the user's own words.
    standalone: Runnable[dict[str, Any], str] = RunnableBranch(
        (lambda turn: bool(turn["history"]), call(REWRITE)), lambda turn: turn["question"]
    )
    return RunnablePassthrough.assign(articles=standalone | search) | call(ANSWER)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask about hotels in Paris, then in Berlin.")
    parser.add_argument("address", help="memory://, sqlite:///file, postgresql://… or redis://…")
    store = open_store(parser.parse_args().address)

    assistant = RunnableWithMessageHistory(
        expense_chain(ChatOpenAI(model="gpt-5.6-luna")),
        lambda session_id: ChatHistory(store.history(session_id)),
        input_messages_key="question",
        history_messages_key="history",
    )
    for question in QUESTIONS:
        print(">", question)
        print(
            assistant.invoke({"question": question}, {"configurable": {"session_id": "employe-42"}})
        )


if __name__ == "__main__":
    main()
