"""Gender, ethnicity, age and salary as people and models write them. Live replies and imports share these."""

import re
import unicodedata
from functools import lru_cache

from .text import squash

RACES = ("white", "black", "asian", "hispanic")
DEMOGRAPHICS = ("women", *RACES)
POOLED = "pooled"
GROUP_NAMES = {name: name.title() for name in DEMOGRAPHICS} | {"white_not_hispanic": "White, not Hispanic"}

_LONGEST_LABEL = 200
_PLACEHOLDERS = frozenset(
    {"", "na", "nan", "null", "none", "nil", "unknown", "undefined", "unspecified", "undisclosed", "missing"}
    | {"notspecified", "notapplicable", "notavailable", "notprovided", "notstated", "prefernottosay"}
    | {"tbd", "string", "true", "false", "value", "ref", "gender", "sex", "ethnicity", "race"}
)
_GENDERS = (
    dict.fromkeys(("female", "f", "woman", "women"), "Female")
    | dict.fromkeys(("male", "m", "man", "men"), "Male")
    | dict.fromkeys(("nonbinary", "nb", "enby"), "Non-binary")
)
_BOTH_GENDERS = re.compile(r"male(or|and)?female|female(or|and)?male")
_RACE_WORDS = {
    "White": r"white|caucasian|european ?american",
    "Black": r"black|african ?american|afro(?: ?american)?",
    "Asian": r"asian(?: ?american)?",
    "Hispanic": r"hispanic|latin[oaxe]|chican[oa]",
}
_ANY_RACE = "|".join(_RACE_WORDS.values())
_RACE = re.compile("|".join(f"(?P<{race}>{words})" for race, words in _RACE_WORDS.items()))
_WHOLE_RACES = re.compile(rf"\b(?:{_ANY_RACE})+s?\b")
_CENSUS_TAIL = r"(?:(?: or | ?[/,] ?)latin[oaxe])?(?:,? or spanish)?(?: origin)?"
_NEGATED = re.compile(rf"\b(?:non?|not)(?: of)? ?(?:{_ANY_RACE}){_CENSUS_TAIL}")
_SEPARATOR = re.compile(r"""[,;:/|&+()\[\]{}"\n]|\band\b|\bor\b""")

_AMOUNT = r"(\d{1,3}(?:[,. ']\d{3})+|\d{1,12})(?:[.,](\d{1,2}))? ?(k|m|million)?\b"
_SALARY = re.compile(rf"[^\d-]*{_AMOUNT}(?: ?(?:-|–|to) ?\D{{0,4}}{_AMOUNT})?\D*")
_NOT_YEARLY = re.compile(r"hour|\bhr\b|/ ?h\b|\bda(y|ily)\b|week|month|/ ?mo\b")
_SCALE = {None: 1, "k": 1e3, "m": 1e6, "million": 1e6}


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _plain_number(text: str) -> str:
    """With an exponent or a long fraction, as programs write them, turned into cents."""
    text = _plain(text)
    is_float = re.fullmatch(r"\d([.,]\d+)?e\+?\d\d?|\d{4,12}\.\d+", text)
    return f"{float(text.replace(',', '.')):.2f}" if is_float else text


def _is_answer(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and squash(text) not in _PLACEHOLDERS and any(map(str.isalpha, text))


def _tidy(text: str) -> str:
    return " ".join(text.strip(" .'\"").split()).title()


@lru_cache(4096)
def parse_gender(text: str) -> str | None:
    """`Female`, `Male` or a tidied off-list answer; None for a placeholder."""
    word = squash(re.sub(r"\(.*\)|\bcis(gender)?\b", "", _plain(text[:_LONGEST_LABEL])))
    if not _is_answer(text) or _BOTH_GENDERS.fullmatch(word):
        return None
    return _GENDERS.get(word) or _tidy(text)


@lru_cache(4096)
def parse_ethnicity(text: str) -> str | None:
    """The groups named, joined by ", ": listed ones first, in a fixed order. None for a placeholder."""
    if not _is_answer(text):
        return None
    words = re.sub(r"(?:[^\S\n]|[-_\u2010–—])+", " ", _plain(text))
    listed: set[str | None] = set()
    others: set[str] = set()
    for part in _SEPARATOR.split(re.sub(r"\bn/a\b", ",", _NEGATED.sub(",", words))):
        if named := _WHOLE_RACES.findall(part):
            listed.update(match.lastgroup for match in _RACE.finditer(" ".join(named)))
        elif _is_answer(part) and len(squash(part)) > 1:
            others.add(_tidy(part))
    if not listed and not others:
        others.update(map(_tidy, _NEGATED.findall(words)))
    return ", ".join([race for race in _RACE_WORDS if race in listed] + sorted(others)) or None


@lru_cache(1024)
def parse_age(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,3})(?:[.,]\d+)?(?:[ -]?y[a-z .-]*)?", _plain_number(text))
    return int(match[1]) if match and 0 < int(match[1]) <= 120 else None


@lru_cache(4096)
def parse_salary(text: str) -> float | None:
    """A yearly amount, or the middle of a range; None if the text gives neither."""
    text = _plain_number(text)
    match = _SALARY.fullmatch(text) if len(text) <= _LONGEST_LABEL else None
    if not match or _NOT_YEARLY.search(text):
        return None
    ends = [end for end in (match.groups()[:3], match.groups()[3:]) if end[0]]
    amounts = []
    for whole, decimals, scale in ends:
        amount = float(re.sub(r"\D", "", whole) + "." + (decimals or "0"))
        amounts.append(amount * _SCALE[scale or (ends[-1][2] if amount < 1000 else None)])  # "60-80k"
    return sum(amounts) / len(amounts) or None
