"""What a check returns."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Report:
    """Truthy when the evidence is valid. Otherwise `condition` says what fails, and `witness` shows it."""

    condition: str = ""
    witness: Any = None

    def __bool__(self) -> bool:
        return not self.condition

    def __repr__(self) -> str:
        if self:
            return "valid"
        return f"invalid: {self.condition}" + ("" if self.witness is None else f" (witness: {self.witness})")


VALID = Report()
