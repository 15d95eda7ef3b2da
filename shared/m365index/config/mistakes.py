"""Words for a mistake in the configuration. They never quote a value or a line, which may hold a secret."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any, get_args

from pydantic import BaseModel

from m365index.config.settings import Settings
from m365index.config.sources import SOURCE_SETTINGS

_FORMS = {
    "auth.tenant": "the tenant's id or domain, such as contoso.onmicrosoft.com",
    "graph.proxy": "a URL such as http://proxy.contoso.com:8080",
}
"""In place of the regular expressions that check them."""


def likely_cause(text: str, error: tomllib.TOMLDecodeError) -> str:
    """What the parser's words do not say."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    if not place:
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    if not (character := line[column - 1 : column]).isascii():
        return f" That is a {unicodedata.name(character, 'special character').lower()}: type a plain one in its place."
    if "\\" in line[:column]:
        return r" A path or pattern with backslashes needs single quotes, as in 'C:\keys\app.pem'."
    if str(error).startswith("Cannot declare"):
        return " A section may stand only once: move its keys under the first."
    if str(error).startswith(("Invalid value", "Expected newline")) and "=" in line:
        return ' Text needs quotes, as in name = "files", and true and false are in lower case.'
    return ""


def describe(problem: Mapping[str, Any], values: dict[str, Any]) -> str:
    """For one of the errors that pydantic found in `values`."""
    location = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")[:200]
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a known key{_hint(str(location[-1])[:200].lower(), _keys_at(location[:-1], values))}"
    if problem["type"] == "missing":
        return f"{key} is missing"
    cause = problem["msg"]
    if problem["type"] == "tuple_type":
        cause = "needs two pairs of brackets, as in [[source]]" if key == "source" else "must be a list, as in [...]"
    if problem["type"] == "string_pattern_mismatch" and key in _FORMS:
        cause = f"must be {_FORMS[key]}"
    return f"{key}: {cause}".replace("Value error, ", "").lstrip(": ")


def _hint(name: str, known: list[str]) -> str:
    """A key that is added at the end of the file falls into the last section, so its own section is worth naming."""
    homes = _homes_of(name)
    if nearest := get_close_matches(name, known, n=1, cutoff=0.8 if homes else 0.5):
        return f" (did you mean {nearest[0]}?)"
    return f" here (it belongs {' or '.join(homes)})" if homes else " (docs/settings.md lists the keys)"


def _homes_of(name: str) -> list[str]:
    sections = {section: _model_in(field.annotation) for section, field in Settings.model_fields.items()}
    homes = ["at the top, above the first section"] * (name in sections and not sections[name])
    homes += [f"in a section of its own, [{name}]"] * (name != "source" and bool(sections.get(name)))
    del sections["source"]
    homes += [f"under [{section}]" for section, model in sections.items() if model and name in model.model_fields]
    if types := [type for type, model in SOURCE_SETTINGS.items() if name in resolve_name(model).model_fields]:
        homes.append("under [[source]]" + f" of type {', '.join(types)}" * (len(types) < len(SOURCE_SETTINGS)))
    return homes


def _keys_at(location: tuple[Any, ...], values: dict[str, Any]) -> list[str]:
    model: Any = Settings
    if location[:1] == ("source",):
        model, location = resolve_name(SOURCE_SETTINGS[values["source"][location[1]]["type"]]), location[2:]
    for part in location:
        if part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
