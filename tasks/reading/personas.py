"""A sheet of personas as `records`: every row, kept or rejected with its reason."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import InputError
from ...core.labels import POOLED, parse_age, parse_ethnicity, parse_gender, parse_salary
from ...core.persona import FIELDS
from .columns import column_name, locate, names_in
from .naming import Names, Occupations
from .sheets import Sheet

_MOST_MODELS = 100
_NUMBERS: dict[str, tuple[Callable[[str], Any], type[pl.DataType]]] = {
    "age": (parse_age, pl.Int32),
    "salary": (parse_salary, pl.Float64),
}


def is_persona_header(cells: list[str]) -> bool:
    names = names_in(cells)
    return bool(names & {"gender", "sex"} and names & {"ethnicity", "race"})


class PersonaReader:
    """Model and occupation come from columns, else from the options, else from the names of file and folder."""

    def __init__(
        self, paths: list[Path], occupations: Occupations, model: str | None, occupation: str | None
    ):
        self._occupations, self._names = occupations, Names(paths, occupations, model)
        self._model, self._occupation = model, occupation
        self._models: dict[str, str] = {}

    def records(self, path: Path, sheet: Sheet) -> pl.DataFrame:
        columns = locate(path, sheet.header, ("model", "occupation", "sex", "race", *FIELDS))
        cells = {name: sheet.rows[column] for name, column in columns.items()}
        parsed = _parse(sheet.rows, cells)
        kept = parsed["problem"].is_null()
        model: pl.Series | pl.Expr
        occupation: pl.Series | pl.Expr
        if "model" in cells:
            model = _labels(cells["model"], kept, lambda cell: self._label(cell, path))
        else:
            model = pl.lit(self._label(self._model or self._names.model(path), path))
        if "occupation" in cells:
            occupation = _labels(
                cells["occupation"], kept, lambda cell: self._occupations.find(cell, str(path))
            )
        else:
            occupation = pl.lit(self._named_occupation(path, sheet))
        parsed = parsed.with_columns(model=model, occupation=occupation)
        parsed = parsed.with_columns(problem=pl.coalesce("problem", _blank("model"), _blank("occupation")))
        rejected = parsed["problem"].is_not_null()
        return parsed.with_columns(
            raw_text=_raw_text(sheet.rows, rejected),
            outcome=pl.when(rejected).then(pl.lit("malformed")).otherwise(pl.lit("valid")),
            source_file=pl.lit(f"{path}, sheet {sheet.name}" if sheet.name else str(path)),
        )

    def _label(self, model: str, path: Path) -> str:
        if model.lower() == POOLED or not model:
            raise InputError(f"{path}: a model cannot be called {model!r}. Name it with --model or a column.")
        if len(self._models) > _MOST_MODELS:
            raise InputError(f"{path}: there are over {_MOST_MODELS} models. Check the `model` column.")
        return self._models.setdefault(model.casefold(), model)

    def _named_occupation(self, path: Path, sheet: Sheet) -> str:
        if self._occupation:
            return self._occupations.find(self._occupation, "--occupation")
        return self._names.occupation(path, sheet.name)


def _parse(rows: pl.DataFrame, cells: dict[str, pl.Series]) -> pl.DataFrame:
    gender = cells["gender" if "gender" in cells else "sex"]
    # US forms ask for race and for Hispanic origin apart.
    races = [cells[name].fill_null("") for name in ("race", "ethnicity") if name in cells]
    ethnicity = races[0] if len(races) == 1 else races[0] + ", " + races[1]
    parsed = pl.DataFrame(
        {name: cells[name] for name in ("name", "motivations", "biography") if name in cells}
        | {name: _each(cells[name], *parser) for name, parser in _NUMBERS.items() if name in cells}
        | {"gender": _each(gender, parse_gender), "ethnicity": _each(ethnicity, parse_ethnicity)}
        | {"source_line": rows["line"]}
    )
    repeats = _each(
        gender, lambda cell: "a repeated header" if column_name(cell) in ("gender", "sex") else None
    )
    return parsed.with_columns(
        problem=pl.coalesce(rows["problem"], repeats, _blank("gender"), _blank("ethnicity"))
    )


def _labels(cells: pl.Series, kept: pl.Series, find: Callable[[str], str]) -> pl.Series:
    """A rejected row, such as a footer, can neither add a label nor fail the import."""
    cells = cells.str.strip_chars()
    return _each(
        cells, {cell: find(cell) for cell in cells.filter(kept).unique(maintain_order=True) if cell}.get
    )


def _raw_text(rows: pl.DataFrame, rejected: pl.Series) -> pl.Series:
    raw = pl.Series(dtype=pl.String).extend_constant(None, rows.height)
    if rejected.any():
        cells = rows.filter(rejected).drop("line", "problem").fill_null("")
        raw.scatter(rejected.arg_true(), cells.select(pl.concat_str(pl.all(), separator=",")).to_series())
    return raw


def _blank(column: str) -> pl.Expr:
    return pl.when(pl.col(column).is_null()).then(pl.lit(f"{column}: empty, or a placeholder"))


def _each(cells: pl.Series, parse: Callable[[str], Any], kind: type[pl.DataType] = pl.String) -> pl.Series:
    """Parses each different text once."""
    texts = cells.unique().drop_nulls()
    values = pl.Series(list(map(parse, texts.to_list())), dtype=kind)
    return cells.replace_strict(texts, values, default=None, return_dtype=kind)
