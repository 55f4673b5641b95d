"""Patterns for facts that show by their form and not by a word: "I'm Tom", "j'ai 29 ans"."""

import re

NAME = r"(?P<at>[A-Z][a-z]+)"
PRESENTING = r"i'm|i am|je suis|ici|this is|it'?s|c[' ]est"
"""Words that come before a name, and before much else."""
_NAMING = r"(?:my|the|^) ?name(?: is|'?s)|^(?:name|(?:pre)?nom) ?:|moi,? c[' ]est|m'appelle"
_GREETING = r"^(?:hi|hello|hey|good \w+|bonjour|bonsoir|salut|coucou)\b[^.?]{0,20}?\b"
_TENS = (
    "(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|vingt|trente|quarante|cinquante"
    "|soixante)"
)
_COUNT = (
    rf"(?:\d\d?|{_TENS}(?:[- ](?:et[- ])?[a-z]+)??|\w+teen|two|three|four|five|six|seven|eight|nine"
    r"|ten|eleven|twelve|deux|trois|quatre|cinq|sept|huit|neuf|dix|onze|douze|treize|quinze|seize)"
)
_CLAUSE_END = r"(?=\s*(?:[.,;!)]|$|and\b|now\b|last\b|this\b|next\b|in\b|on\b|today|yesterday))"
SHAPES = {
    topic: re.compile(pattern)
    for topic, pattern in {
        "name": rf"(?i:\b(?:i'?m|i am|je suis|ici|go by|{_NAMING})|{_GREETING}(?:{PRESENTING}))"
        rf" {NAME}\b(?!'s)|\b(?=[A-Z][a-z]+ (?:here|speaking)\b)",
        "possible_name": rf"(?i)(?:{_GREETING}(?:{PRESENTING})|\b(?:{_NAMING})) "
        # Whoever writes "I" with a capital gives a name one too: "Hi, I'm hungry" has none.
        r"(?-i:(?<!I'm )(?<!I am ))(?P<at>[a-z]+)(?= *(?:[^\w\s']|$|(?:and|et|i|je?|from|de)\b))",
        # `\b` comes first, so that the rest is tried once for each word and not for each letter.
        "age": rf"(?i)\b(?=\w)(?<!pour )(?<!depuis )(?<!dans )(?<!pendant )(?<!y a )(?<!fait )"
        rf"(?<!les ){_COUNT}(?: ans\b(?! d[e'])|[- ]years?[- ]old\b|[- ]?(?:yo|y/o)\b)"
        rf"|(?:\b(?:i'?m|am|is|are|turn(?:ed|ing|s)?|i'll be)|'s) (?:just |now |only )?"
        rf"(?P<at>{_COUNT}){_CLAUSE_END}",
        "job": r"(?i:'m|\b(?:am|is|was|be|as)) an? (?:[a-z]+ )??"
        r"(?P<at>[a-z]{3,}(?:er|or|ist|ian|man|ant))\b|\b(?:suis|est|etait|etais|comme) "
        r"(?P<or>[a-z]{3,}(?:eur|euse|rice|iste|ien|ienne|ier|iere|logue))\b",
        "travel": r"\b(?:go(?:ing)?|went|been|head(?:ing|ed)|off|spending \w+|vais|allons|allee?s?"
        r"|irai|passer\w* \w+) (?:to|in|a|aux?|en) (?:the )?(?P<at>[A-Z][a-z])",
        "email": r"\b[\w.+-]{1,64}@[\w-]+\.\w",
        "phone": r"(?=\d)(?:(?<![\d-])(?!\d{4}-\d\d-\d\d)(?:\d[ .()-]{0,2}){8,14}\d\b"
        r"|\b\d{3}-\d{4}\b)",
        "money": r"(?<=[$€£])\s?\d|\b\d[\d.,]{0,12}(?: \d{3})* ?k? ?"
        r"(?:[$€£]|(?i:eur|euros?|dollars?|pounds|usd|chf|bucks|balles)\b)",
        "time": r"(?i)\b\d\d? ?(?:h(?:\d\d)?|[ap]\.?m|heures?|o'clock)\b|\b\d\d?:\d\d"
        rf"|\bat (?P<at>{_COUNT})\b",
        "date": r"(?i)\b\d\d?/\d\d?\b|\b\d{4}-\d\d-\d\d|\b\d\d?(?:st|nd|rd|th|er)\b|\ble \d\d?\b",
        "year": r"\b(?:19|20)\d\d\b",
        "height": r"(?i)\b[12] ?m ?\d\d\b|\b[12][.,]\d\d ?m|\b[12]\d\d ?cm\b"
        r"|\b[4-7] ?(?:'\d|f[eo]*t)",
        "weight": r"(?i)\b\d{1,3}(?:[.,]\d)? ?(?:kg|kilos?|lbs)\b",
    }.items()
}
"""By topic of the lexicon. They apply to unaccented text, and a named group marks the value."""
