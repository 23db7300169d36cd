"""From the bytes of a problem file, in any of our formats, to its statement."""

from os import PathLike
from pathlib import Path

from ..algebra import InputError, Statement
from .text import parse_problem


def read_problem(path: str | PathLike[str]) -> Statement:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    return decode_problem(content, str(path))


def decode_problem(content: bytes, source: str) -> Statement:
    """The statement in the bytes of a file; messages name `source`."""
    try:
        return _parse(content.decode("utf-8").removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def _parse(text: str) -> Statement:
    # No line of the text format starts with a brace.
    if text.lstrip().startswith("{"):
        from .poema import parse_poema

        return parse_poema(text)
    return parse_problem(text)
