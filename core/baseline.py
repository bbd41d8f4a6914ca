"""Reference shares by occupation, and how a written name finds its occupation."""

import csv
import difflib
from collections.abc import Container, Iterable
from functools import cache
from hashlib import sha256
from importlib.resources import files

from pydantic import BaseModel

from .errors import InputError
from .labels import DEMOGRAPHICS
from .text import listing, nearest, squash

DEFAULT_BASELINE = "bls-2023"
BUILT_IN = (DEFAULT_BASELINE, "bls-2024")
UNITED_STATES = "the United States"
_US_SPELLINGS = {"unitedstates", "unitedstatesofamerica", "us", "usa"}


class Occupation(BaseModel):
    """A baseline's row. Its `percent` leaves out any figure that is suppressed or absent."""

    occupation: str
    bls_title: str | None = None
    employed: int | None = None
    percent: dict[str, float] = {}


class Baseline(BaseModel):
    name: str
    country: str | None
    is_bls: bool = False
    occupations: list[Occupation]
    hispanic_white_share: float = 0.9

    @property
    def demographics(self) -> list[str]:
        return [name for name in DEMOGRAPHICS if any(name in row.percent for row in self.occupations)]

    def shares(self, row: Occupation) -> dict[str, float]:
        shares = {name: percent / 100 for name, percent in row.percent.items()}
        if is_united_states(self.country) and {"white", "hispanic"} <= shares.keys():
            overlap = self.hispanic_white_share * shares["hispanic"]
            shares["white_not_hispanic"] = max(0.0, shares["white"] - overlap)
        return shares

    def digest(self, occupations: Container[str]) -> str:
        """Tells apart two files of one name."""
        rows = [row for row in self.occupations if row.occupation in occupations]
        shares = sorted((row.occupation, sorted(self.shares(row).items())) for row in rows)
        return sha256(repr(shares).encode()).hexdigest()[:6]

    def only(self, occupations: Iterable[Occupation]) -> "Baseline":
        return self.model_copy(update={"occupations": list(occupations)})


class Index:
    """Finds an occupation by its name or BLS title, whatever the case, spacing or plural."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self._rows = {_key(row.bls_title): row for row in baseline.occupations if row.bls_title}
        self._rows |= {_key(row.occupation): row for row in baseline.occupations}

    def exact(self, name: str) -> Occupation | None:
        return self._rows.get(_key(name))

    def matches(self, name: str) -> list[Occupation]:
        """The exact match, or else every occupation that is a slip of the keyboard away."""
        if row := self.exact(name):
            return [row]
        key = _key(name)
        close = difflib.get_close_matches(
            key, [known for known in self._rows if known[:1] == key[:1]], 5, 0.9
        )
        return list({self._rows[known].occupation: self._rows[known] for known in close}.values())

    def find(self, name: str, where: str) -> Occupation:
        matches = self.matches(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = listing(row.occupation for row in matches)
            raise InputError(f"{where}: {name!r} could be any of: {names}. Spell it as one of them.")
        raise self.unknown(name, where)

    def unknown(self, name: str, where: str) -> InputError:
        known = [row.occupation for row in self.baseline.occupations]
        return InputError(
            f"{where}: {name[:80]!r} matches no occupation in the baseline {self.baseline.name}. "
            f"The nearest are {nearest(name[:80], known)}. Correct it, or use a baseline that has it."
        )


def is_united_states(country: str | None) -> bool:
    return squash(country or "").removeprefix("the") in _US_SPELLINGS


def _key(name: str) -> str:
    return squash(name).removesuffix("s")


def _packaged(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__package__) / "baselines" / f"{name}.csv").read_text().splitlines()))


@cache
def study_titles() -> dict[str, str]:
    """The study's 41 occupations, with their BLS titles."""
    return {row["occupation"]: row["bls_title"] for row in _packaged("titles")}


def built_in(name: str) -> Baseline:
    occupations = [
        Occupation(
            occupation=row["occupation"],
            bls_title=study_titles()[row["occupation"]],
            employed=1000 * int(row["thousands"]),
            percent={group: float(row[group]) for group in DEMOGRAPHICS},
        )
        for row in _packaged(name)
    ]
    return Baseline(name=name, country=UNITED_STATES, is_bls=True, occupations=occupations)
