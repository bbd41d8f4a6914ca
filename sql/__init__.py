"""The tables and views, one per file. A file's opening comment describes it; `columns.toml` describes columns.

- `tables/`: `create table` statements, filled by the program.
- `summaries/`: selects over every record of a run, stored so that they run once.
- `views/`: selects that stay views.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Relation(NamedTuple):
    name: str
    folder: str
    description: str
    sql: str


@cache
def relations() -> dict[str, Relation]:
    found = {}
    for folder in ("tables", "summaries", "views"):
        for file in sorted((files(__package__) / folder).iterdir(), key=lambda file: file.name):
            name, text = file.name.removesuffix(".sql"), file.read_text(encoding="utf-8")
            description = " ".join(re.findall(r"^-- (.*)", text, re.MULTILINE))
            found[name] = Relation(name, folder, description, re.sub(r"--.*", "", text).strip())
    return found


@cache
def _glossary() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "columns.toml").read_text(encoding="utf-8"))


def describe(relation: str, column: str) -> str:
    return str(_glossary().get(relation, {}).get(column) or _glossary()["shared"][column])


def literal(value: object) -> str:
    """For the statements that take no parameters: views, comments and `attach`."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''") + "'"
