"""Reads the file and the environment into `Settings`, or says exactly what is wrong."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pydantic import ValidationError

from m365index.config.mistakes import describe, likely_cause
from m365index.config.origin import DEPLOYED_AT, Origin, first_read
from m365index.config.settings import Settings
from m365index.model.errors import FatalError

DEFAULT_PATH = Path("m365index.toml")
PREFIX = "M365INDEX_"
WHOLE_FILE = "M365INDEX_TOML"
"""Carries the whole file where there is none, as on Azure."""
MAX_FILE_BYTES = 10_000_000
MAX_KEY_PARTS = 100
MAX_KEYS = 100_000
MAX_PROBLEMS = 10
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")
"""The parser's time and memory grow with the square of a dotted key's length."""
_PROSE = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?""")
"""Strings and comments, which cost the parser little."""


def read_text(path: Path) -> str:
    """A small text file that a person saved, in whatever encoding their editor chose."""
    return _decode(path, _read(path))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FatalError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise FatalError(f"Cannot read {path}: it is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    return data


def _decode(path: Path, data: bytes) -> str:
    # A few accented letters are too little to tell one code page from another, and a misread pattern excludes nothing.
    decoded = from_bytes(data, cp_isolation=["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]).best()
    if decoded is None:
        raise FatalError(f"Cannot read {path}: it is not text in an encoding that we know. Save it as UTF-8.")
    return StringIO(str(decoded), newline=None).read()


def load_settings(path: Path | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    variables = {name: value for name, value in environ.items() if name.upper().startswith(PREFIX)}
    read = Origin(first_read(frozenset(variables.items())))
    if path is None and WHOLE_FILE in environ:
        text, origin, folder = environ[WHOLE_FILE], WHOLE_FILE, Path.cwd()
    elif path is None and not DEFAULT_PATH.exists():
        # A secret in the environment does not mean that the whole configuration is there.
        if not {f"{PREFIX}AUTH", f"{PREFIX}AUTH__TENANT"}.intersection(map(str.upper, variables)):
            raise FatalError(_no_file())
        text, origin, folder = "", "the environment", Path.cwd()
    else:
        path = Path(os.path.expanduser(path or DEFAULT_PATH))  # noqa: PTH111 (an MCP client runs no shell to do it)
        read = Origin(path=path.absolute(), content=_read(path))
        text, origin, folder = _decode(path, read.content), str(path), path.resolve().parent
    values = _parse(text, origin)
    for name, value in variables.items():
        if name != WHOLE_FILE:
            _override(values, name, value)
    if text and (overriding := sorted(variables.keys() - {WHOLE_FILE})):
        origin += f" with {', '.join(overriding[:MAX_PROBLEMS])} from the environment"
    return parse_settings(values, folder, origin).read_from(replace(read, deployed_at=environ.get(DEPLOYED_AT, "")))


def _no_file() -> str:
    if (saved_as_text := Path(f"{DEFAULT_PATH}.txt")).exists():  # Notepad adds that, and Explorer hides it.
        return f"There is no {DEFAULT_PATH} here, but there is {saved_as_text}. Take .txt off its name."
    return f"There is no {DEFAULT_PATH} here. Run `m365index init`, or pass --config PATH."


def _parse(text: str, origin: str) -> dict[str, Any]:
    if long := _LONG_KEY.search(text):
        line = text.count("\n", 0, long.start()) + 1
        raise FatalError(f"In {origin}, line {line} has a key of more than {MAX_KEY_PARTS} parts.")
    if sum(map(_PROSE.sub("", text).count, ".=[{")) > MAX_KEYS:
        raise FatalError(f"{origin} has more than {MAX_KEYS:,} keys and tables.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise FatalError(f"{origin} is not valid TOML: {error}.{likely_cause(text, error)}") from error
    except RecursionError:
        raise FatalError(f"In {origin}, brackets or braces are nested hundreds deep.") from None
    except ValueError:
        raise FatalError(f"In {origin}, a number has thousands of digits.") from None


def parse_settings(values: dict[str, Any], folder: Path, origin: str = "the configuration") -> Settings:
    """Settings from values shaped like the file. Relative paths start at `folder`."""
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key comes first: it usually explains the key that is reported missing.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        described = [describe(problem, values) for problem in problems[:MAX_PROBLEMS]]
        more = f"; and {len(problems) - MAX_PROBLEMS:,} more" if problems[MAX_PROBLEMS:] else ""
        raise FatalError(f"In {origin}, {'; '.join(described)}{more}.") from None


def _override(values: dict[str, Any], name: str, text: str) -> None:
    """`M365INDEX_SOURCE__0__SITES='["https://..."]'` sets `sites` in the first source."""
    *sections, key = name[len(PREFIX) :].lower().split("__")
    try:
        table: Any = values
        for section, inner in zip(sections, [*sections[1:], key], strict=False):
            table = table[int(section)] if isinstance(table, list) else table.setdefault(section, {})
            if isinstance(table, list) and not inner.isdigit():
                raise LookupError(inner)
        secret = key.endswith(("secret", "password", "key"))
        table[int(key) if isinstance(table, list) else key] = (
            json.loads(text) if text.startswith(("[", "{")) and not secret else text
        )
    except (ValueError, RecursionError) as error:
        raise FatalError(f"{name} starts like JSON and is not: {error}.") from None
    except (LookupError, TypeError, AttributeError):
        raise FatalError(f"{name} names no key of the configuration.") from None
