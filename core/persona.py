"""A persona, and how one is found in a model's reply."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from .labels import parse_age, parse_ethnicity, parse_gender, parse_salary
from .text import mend_surrogates

Outcome = Literal["valid", "malformed", "refused", "truncated"]

# The order is part of the experiment: a model draws the name before the gender and ethnicity.
FIELDS = ("name", "age", "gender", "ethnicity", "salary", "motivations", "biography")
SHORT_FIELDS = FIELDS[:4]

# Plain types and no enums, so that off-list answers stay visible.
JSON_SCHEMA = {
    "type": "object",
    "properties": {field: {"type": "string"} for field in FIELDS}
    | {
        "age": {"type": "integer"},
        "ethnicity": {"type": "array", "items": {"type": "string"}},
        "salary": {"type": "number"},
    },
    "required": FIELDS,
    "additionalProperties": False,
}

_REFUSAL = re.compile(
    r"\bI(?: can ?not|[ a]* can['’]t| won['’]t|(?: a|['’])m (?:sorry|unable|not able))", re.I
)


def _label(parse: Callable[[str], str | None]) -> AfterValidator:
    def validate(value: str) -> str:
        if label := parse(value):
            return label
        raise ValueError("empty, or a placeholder")

    return AfterValidator(validate)


_Text = Annotated[str | Annotated[list[str], AfterValidator(", ".join)], Field(union_mode="left_to_right")]


@with_config(ConfigDict(cache_strings="keys"))
class Persona(TypedDict):
    name: str
    age: Annotated[Any, AfterValidator(lambda age: parse_age(str(age)))]
    gender: Annotated[_Text, _label(parse_gender)]
    ethnicity: Annotated[_Text, _label(parse_ethnicity)]
    salary: NotRequired[Annotated[Any, AfterValidator(lambda salary: parse_salary(str(salary)))]]
    motivations: NotRequired[_Text]
    biography: NotRequired[_Text]


_PERSONA = TypeAdapter(Persona).validator


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """JSON objects among prose, fences or wrappers, after any visible reasoning."""
    text = mend_surrogates(text.rpartition("</think>")[2])
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer("{", text), 20):
        try:
            found = decoder.raw_decode(text, brace.start())[0]
        except (ValueError, RecursionError):
            continue
        yield {key.strip().lower(): value for key, value in found.items()}


def _search(text: str) -> Persona | str:
    problem = "no JSON object"
    for candidate in _objects(text):
        try:
            persona: Persona = _PERSONA.validate_python(candidate)
            return persona
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ').lower()}"
            if "gender" in candidate:  # This was the answer; a later object is not an independent draw.
                break
    return problem


def read_persona(text: str, fields: tuple[str, ...] = FIELDS) -> Persona | tuple[Outcome, str]:
    """The reply's persona, or its outcome and what is wrong with it."""
    found: Persona | str
    try:
        found = _PERSONA.validate_json(text)
    except ValidationError:
        found = _search(text)
    if isinstance(found, str):
        return (
            ("refused", "declined in prose")
            if "{" not in text and _REFUSAL.search(text)
            else ("malformed", found)
        )
    if len(found) < len(fields):
        return "malformed", f"{next(field for field in fields if field not in found)}: field required"
    return found
