"""What a table's columns are called, and which of them a user means."""

import re
from dataclasses import dataclass
from functools import cached_property

from svmbench._util.wording import listed
from svmbench.datasets.categories import folded
from svmbench.datasets.examples import quoted
from svmbench.errors import InputError, suggestion


@dataclass(eq=False)
class Headings:
    """``header`` has the names as written, which may be blank."""

    origin: str
    header: tuple[str, ...] | None

    @property
    def width(self) -> int:
        return len(self.header or ())

    @cached_property
    def names(self) -> tuple[str, ...]:
        header = self.header or ("",) * self.width
        return tuple(name or f"column {at + 1}" for at, name in enumerate(header))

    @cached_property
    def folded_names(self) -> list[str]:
        return list(map(folded, self.names))

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {quoted(self.names[column]) if named else column + 1}"

    def matches(self, name: str) -> list[int]:
        """The columns with this name; failing that, with it in another case or spacing."""
        found = self._by_folded_name.get(folded(name), [])
        return [at for at in found if self.names[at] == name] or found

    def find(self, name: str, purpose: str) -> int:
        """The column that a user means: by name, by number from 1, or first or last."""
        width = self.width
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"{self.origin} has several columns named {quoted(name)}: numbers "
                f"{listed(str(at + 1) for at in found)}. Give the number of the one {purpose}."
            )
        if found:
            return found[0]
        numbers = {"first": 0, "last": width - 1, "-1": width - 1}
        if (word := folded(name)) in numbers:
            return numbers[word]
        if re.fullmatch("[1-9][0-9]{0,17}", word) and int(word) <= width:
            return int(word) - 1
        hint = f"It has no header, so give a number from 1 to {width}."
        if self.header:
            hint = suggestion(name, self.names)
        if hint.startswith("Choose"):
            hint = f"Choose from: {listed(map(quoted, self.names), 40)}."
        raise InputError(f"{self.origin} has no column {quoted(name)} {purpose}. {hint}")

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for at, name in enumerate(self.folded_names):
            groups.setdefault(name, []).append(at)
        return groups
