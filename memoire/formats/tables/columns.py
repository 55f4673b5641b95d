"""Find which column of a table holds the role, the text, the conversation and the date."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from memoire.formats.conversation import FileError
from memoire.formats.dialogue.labels import role_and_name
from memoire.formats.roles import listed, role_of
from memoire.formats.tables.rows import Row
from memoire.shapes.fields import folded

FIELDS = ("role", "content", "question", "answer", "conversation", "name", "at")
OUR_HEADER = ["role", "content", "name", "at", "tool_calls", "tool_call_id"]

_FROM_USER = "inbound incoming isinbound isincoming entrant iscustomer fromcustomer isuser fromuser"
_FROM_ASSISTANT = "outbound outgoing sortant isagent fromagent isbot isstaff isadmin"
_AUTHORS = """author auteur speaker sender expediteur emetteur from de who qui locuteur
    interlocuteur intervenant participant actor user utilisateur sentby envoyepar commentauthor
    messageauthor"""
_TEXTS = "content contenu message text texte body corps msg utterance replique messagetext"
# For each field, its headers from the surest to the least sure.
_HEADERS = {
    "role": (
        """role roles authorrole authortype senderrole sendertype speakerrole speakertype
        userrole usertype actortype messagerole commentauthorrole partauthortype typeauteur
        typedauteur roleauteur roledelauteur typeexpediteur typedexpediteur""",
        f"{_FROM_USER} {_FROM_ASSISTANT} {_AUTHORS}",
        "type direction sens source origine messagetype profil name nom",
    ),
    "content": (
        "plainbody bodytext plaintext textbody",
        f"""{_TEXTS} messages messagebody messagecontent commentbody commenttext partbody
    textedumessage contenudumessage corpsdumessage""",
        "comment comments commentaire commentaires publiccomment htmlbody value",
        "description",
    ),
    "question": (
        """question questions q prompt query input instruction demande requete usermessage
        userinput userquery customermessage messageclient questionclient messageutilisateur
        questionduclient messageduclient demandeduclient demandeclient questiondelutilisateur
        questionutilisateur customerquestion customerquery userquestion""",
        "user utilisateur human humain customer client",
        _TEXTS,
    ),
    "answer": (
        """answer answers a r reponse reponses response reply completion output botresponse
        assistantmessage assistantresponse agentresponse agentreply airesponse reponseagent
        reponsedelagent reponseduconseiller reponseconseiller reponsedubot reponsebot
        reponsedelassistant reponsedusupport agentanswer botanswer botreply supportreply""",
        "assistant bot chatbot ai ia gpt chatgpt agent conseiller",
    ),
    "conversation": (
        """conversation conversationid idconversation iddeconversation iddelaconversation convid
        conv ticket ticketid idticket idduticket ticketnumber ticketno numeroticket
        numerodeticket numeroduticket nticket noticket ndeticket nodeticket nduticket noduticket
        numticket thread threadid session sessionid idsession chat chatid dialogue dialogueid
        dialogid case caseid casenumber dossier ndossier nodossier numerodedossier fil
        discussion""",
        "id",
    ),
    "name": (
        "name nom authorname sendername speakername username nomauteur nomdelauteur",
        _AUTHORS,
    ),
    "at": (
        """at timestamp datetime horodatage dateheure dateetheure sentat
        commentcreatedat messagedate""",
        """date createdat created createdtime creele envoyele datedenvoi datedecreation sent
        jour day""",
        "time heure",
    ),
}
_RANKS = {
    field: {name: rank for rank, names in enumerate(ranks) for name in names.split()}
    for field, ranks in _HEADERS.items()
}
_RIVALS = 12  # each candidate for a field costs a pass over the rows
_CLOCKS = ("time", "heure")
_TRUTHS = dict.fromkeys(("true", "vrai", "yes", "oui", "1", "t", "y"), True)
_TRUTHS |= dict.fromkeys(("false", "faux", "no", "non", "0", "f", "n"), False)
_FLAGS = dict.fromkeys(_FROM_USER.split(), True) | dict.fromkeys(_FROM_ASSISTANT.split(), False)
_STEM = """(?:ticket|conversation|convo?|thread|session|chat|dialog(?:ue)?|discussion|case|cas
    |dossier|issue|interaction|demande|request|requete|incident|echange|appel|call|affaire|reclamation
    |complaint|[ei]nquiry|transcript|fil)s?"""
_MARK = "(?:id|identifiant|identifier|[ug]uid|ref|reference|key|cle|code|number|numero|num|n[or]?)"
_NUMBERED = re.compile(
    rf".*{_STEM}{_MARK}{{1,2}} | {_MARK}{{1,2}}(?:de|du|d|del|dela|of)?{_STEM}.*", re.VERBOSE
)
_BARE = re.compile(rf"{_STEM} | {_MARK}{{1,2}} | \#", re.VERBOSE)


def is_header(cells: list[str], mapped: Mapping[str, str] = {}) -> bool:
    """Whether two of these cells name a role and a text, or a question and an answer."""
    keys = [_key(cell) for cell in cells]
    chosen = {_key(name) for name in mapped.values() if name}
    if len(chosen) > 1 and chosen <= set(keys):
        return True
    for pair in (("role", "content"), ("question", "answer")):
        first, second = (
            {key for key in keys if key in _RANKS[field] or key == _key(mapped.get(field) or "?")}
            for field in pair
        )
        if first and second and len(first | second) > 1:
            return True
    return False


@dataclass(frozen=True)
class Table:
    file: str
    line: int
    header: list[str]
    rows: list[Row]
    roles: Mapping[str, str]

    def role(self, cell: str, column: int) -> str | None:
        """What a cell of that column says of the speaker, by a word or by true and false."""
        role, truth = role_of(cell, self.roles), _TRUTHS.get(folded(cell))
        if not role and (named := role_and_name(cell, self.roles)):
            return named[0]
        if role or truth is None or (flag := _FLAGS.get(_key(self.header[column]))) is None:
            return role
        return "user" if truth == flag else "assistant"

    def columns(self, mapped: Mapping[str, str]) -> dict[str, int]:
        """The position of each field that the table has, starting from the user's choices."""
        chosen = {field: self._named(field, name) for field, name in mapped.items() if name}
        pairs = [("role", "content"), ("question", "answer")]
        if {"question", "answer"} & chosen.keys():
            del pairs[0]
        elif not {"role", "content"} & chosen.keys() and not self._has_roles():
            pairs.reverse()
        for pair in pairs:
            found = dict(chosen)
            if all(field in found or self._candidates(field, found) for field in pair):
                for field in (*pair, "conversation", "at", "name"):
                    if field not in mapped and (column := self._best(field, found)) is not None:
                        found[field] = column
                if set(pair) <= found.keys():
                    return self._with_clock(found)
        raise self._error("file_unknown_columns")

    def _has_roles(self) -> bool:
        return any(self._known(column) for _, column in self._candidates("role", {}))

    def _named(self, field: str, name: str) -> int:
        if field not in FIELDS:
            raise FileError("table_bad_field", field=field, fields=", ".join(FIELDS))
        for same in (str.strip, folded):
            for column, cell in enumerate(self.header):
                if same(cell) == same(name):
                    return column
        raise self._error("table_no_column", name=name)

    def _candidates(self, field: str, taken: Mapping[str, int]) -> list[tuple[int, int]]:
        ranks = _RANKS[field]
        free = [(n, _key(name)) for n, name in enumerate(self.header) if n not in taken.values()]
        named = sorted((ranks[key], column) for column, key in free if key in ranks)[:_RIVALS]
        return [each for each in named if any(self._values(each[1]))] or named

    def _best(self, field: str, taken: Mapping[str, int]) -> int | None:
        found = self._candidates(field, taken)
        if field == "role" and found and found[0][0] > 0:
            # "Author" may hold names and "Type" anything: their values tell.
            found = [each for each in found if each[0] == 1 or self._known(each[1])]
            return max((column for _, column in found), key=self._known, default=None)
        if field == "conversation":
            return self._conversation(found, taken)
        tied = [column for rank, column in found if rank == found[0][0]]
        if field not in ("name", "at") and len({self._values(column) for column in tied}) > 1:
            names = listed([f"{self.header[column]} ({column + 1})" for column in tied])
            raise self._error("table_two_columns", line=self.line, field=field, names=names)
        return tied[0] if tied else None

    def _conversation(self, found: list[tuple[int, int]], taken: Mapping[str, int]) -> int | None:
        # Helpdesks also call a single message a conversation, and number it.
        shared = [n for _, n in found if len(set(self._values(n))) <= len(self.rows) / 2]
        free = {n: _key(name) for n, name in enumerate(self.header) if n not in taken.values()}
        likely = [n for n, key in free.items() if _numbers_tickets(key)][:_RIVALS]
        possible = [n for n, key in free.items() if _may_number_tickets(key)][:_RIVALS]
        ranked = (
            *shared,
            *(n for n in likely if _repeats(self._values(n))),
            *(n for rank, n in found if rank == 0),
            *(n for n in possible if self._holds_references(n)),
        )
        return next(iter(ranked), None)

    def _holds_references(self, column: int) -> bool:
        values = self._values(column)
        numbered = all(any(map(str.isdigit, value)) for value in set(values) - {""})
        return _repeats(values) and (numbered or _grouping(values) == 1)

    def grouped_by(self, columns: list[int]) -> str | None:
        """The header, among these, whose values most look as if they marked conversations."""
        named = [n for n in columns if self.header[n]][: _RIVALS * 4]
        scores = {n: (_grouping(v), len(set(v))) for n in named if (v := self._values(n))}
        best = max(scores, key=scores.__getitem__, default=None)
        return self.header[best] if best is not None and scores[best][0] else None

    def _with_clock(self, found: dict[str, int]) -> dict[str, int]:
        clocks = [n for _, n in self._candidates("at", found) if _key(self.header[n]) in _CLOCKS]
        dated = "at" in found and not any(":" in value for value in self._values(found["at"]))
        return found | {"clock": clocks[0]} if clocks and dated else found

    def _known(self, column: int) -> int:
        return sum(self.role(value, column) is not None for value in self._values(column))

    def _values(self, column: int) -> tuple[str, ...]:
        return tuple(cells[column].strip() if column < len(cells) else "" for _, cells in self.rows)

    def _error(self, code: str, **details: object) -> FileError:
        names = [name for name in self.header if name]
        return FileError(code, file=self.file, header=names, listed=listed(names), **details)


def _key(name: str) -> str:
    """Without a remark in brackets, as in "Created at (UTC)"."""
    return folded(name[:200].partition("(")[0])


def _numbers_tickets(key: str) -> bool:
    """For a folded header, such as that of "Issue key" or "N° de demande"."""
    return bool(_NUMBERED.fullmatch(key))


def _may_number_tickets(key: str) -> bool:
    """For "Référence" or "Issue", which may also be a product's or a kind of problem."""
    return bool(_BARE.fullmatch(key))


def _repeats(values: Sequence[str]) -> bool:
    """An empty cell continues the one above, so the first can't be empty."""
    return bool(values and values[0]) and len(set(values) - {""}) <= len(values) * 0.75


def _grouping(values: Sequence[str]) -> float:
    """From 0 to 1, how much the values come in runs, with a new value for each run."""
    runs = [value for value, _ in groupby(filter(None, values))]
    if len(runs) < 2 or not _repeats(values) or len(runs) > len(values) * 0.75:
        return 0
    return len(set(runs)) / len(runs)
