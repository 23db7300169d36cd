"""Reads collections of statements: JSON lists whose formulas are written in sympy's syntax.

sympy evaluates those formulas as Python, so pass only files that you trust.
"""

import json
from pathlib import Path

import sympy as sp


def read_cases(path: str) -> list[dict]:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def formula(text: str, case: dict):
    symbols = {name: sp.Symbol(name) for name in case["variables"]}
    for operator, relation in (("==", sp.Eq), ("!=", sp.Ne)):
        if operator in text:
            return relation(*(sp.sympify(side, symbols) for side in text.split(operator)))
    return sp.sympify(text, symbols)
