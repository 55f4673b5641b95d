"""A turn on each store at 100 and 10,000 messages, beside LangChain's SQL history.

Needs redis-server, PostgreSQL's initdb and, for LangChain's side, langchain-community.
"""

import importlib
import sys
import tempfile
from collections.abc import Callable

from benchmarks.measure import Report, for_langchain, medians, parser, transcript, trimmed
from memoire import Memory, Window, open_store
from memoire.stores.store import Store
from tests.store_servers import PostgresServer, RedisServer

LENGTHS = (100, 10_000)


def ours(store: Store, length: int) -> Callable[[], None]:
    memory = Memory(Window(), history=store.history(str(length)))
    memory.extend(messages := transcript(length))

    def turn() -> None:
        memory.context(messages[0].text)
        memory.extend(messages[:2])

    return turn


def theirs(url: str, length: int) -> Callable[[], None]:
    module = importlib.import_module("langchain_community.chat_message_histories")
    url = url.replace("postgresql:", "postgresql+psycopg:")
    history = module.SQLChatMessageHistory(str(length), table_name=f"lc{length}", connection=url)
    history.add_messages(messages := for_langchain(transcript(length)))

    def turn() -> None:
        # Only the tail is trimmed, so that this times the history and not the tokenizer.
        trimmed([*history.messages[-100:], messages[0]])
        history.add_messages(messages[:2])

    return turn


def main() -> int:
    parser(__doc__).parse_args()
    report = Report()
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as sql, RedisServer() as redis:
        for url in "memory://", f"sqlite:///{folder}/chats.db", sql.url(), redis.url():
            name = url.partition(":")[0]
            with open_store(url) as store:
                short, long = medians([ours(store, length) for length in LENGTHS], 30)
            print(f"{name}: {short * 1000:.2f} ms at 100 messages, {long * 1000:.2f} ms at 10,000")
            report.at_most(f"{name}, 10,000 over 100", long / short, 2)
            if "sql" in name:
                try:
                    short, long = medians([theirs(url, length) for length in LENGTHS], 5)
                    print(f"LangChain on {name}: {short * 1000:.1f} ms, {long * 1000:.1f} ms")
                except ImportError:
                    print("For LangChain's side: pip install langchain-community")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
