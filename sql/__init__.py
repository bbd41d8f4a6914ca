"""The tables and views, one per file. Its opening comment describes each; `columns.toml` has the columns.

- `tables/`: `create table` statements, filled by the program.
- `summaries/`: selects over every record of a run, stored so that they run once.
- `views/`: selects that stay views.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

# Steps on the way to other relations: open to queries, but neither exported nor in the reference.
STEPS = ("records", "manifests", "profile_groups", "variant_gaps", "pay_age_sides", "text_sample")
# Each of these also has a `latest_` view.
LATEST = (
    *("personas", "cell_counts", "occupation_gaps", "average_bias"),
    *("bias_fits", "data_quality", "drift", "gate_checks"),
)


class Relation(NamedTuple):
    name: str
    folder: str
    description: str
    sql: str

    @property
    def columns(self) -> dict[str, str]:
        """The types of a `create table` statement's columns."""
        return dict(re.findall(r"^ +(\w+) (\w+)", self.sql, re.MULTILINE))


@cache
def relations() -> dict[str, Relation]:
    found = {}
    for folder in ("tables", "summaries", "views"):
        for file in sorted((files(__package__) / folder).iterdir(), key=lambda file: file.name):
            name, text = file.name.removesuffix(".sql"), file.read_text(encoding="utf-8")
            description = " ".join(re.findall(r"^-- (.*)", text, re.MULTILINE))
            found[name] = Relation(name, folder, description, re.sub(r"--.*", "", text).strip())
    for name in LATEST:
        description = f"`{name}` of the latest finished run."
        select = f"select * from {name} where run_id = latest_run_id()"
        found[f"latest_{name}"] = Relation(f"latest_{name}", "views", description, select)
    return found


def public() -> list[str]:
    """The relations that are exported and in the reference."""
    return [name for name in relations() if name not in STEPS and not name.startswith("latest_")]


@cache
def glossary() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "columns.toml").read_text(encoding="utf-8"))


def describe(relation: str, column: str) -> str:
    return str(
        glossary().get(relation.removeprefix("latest_"), {}).get(column) or glossary()["shared"][column]
    )


def mentioned(statement: str) -> list[str]:
    """The relations that a statement may need, each after those that it needs itself."""
    needed: dict[str, None] = {}

    def visit(name: str) -> None:
        if name in relations() and name not in needed:
            if relations()[name].folder != "tables":
                for source in re.findall(r"\b(?:from|join) (\w+)", relations()[name].sql):
                    visit(source)
            needed[name] = None

    for word in re.findall(r"\w+", statement.lower()):
        visit(word)
    return list(needed)


def literal(value: object) -> str:
    """For the statements that take no parameters: views, comments and `attach`."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''") + "'"
