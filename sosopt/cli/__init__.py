"""The `sosopt` command."""

import sys

from .commands import sosopt


def main() -> None:
    # A witness may hold a number longer than Python prints by default; the readers set limits of their own.
    sys.set_int_max_str_digits(0)
    sosopt(prog_name="sosopt")
