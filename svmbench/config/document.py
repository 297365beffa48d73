"""YAML to lists, dicts and text, remembering the line of each.

PyYAML's own conversion reads ``1e-3`` as text and ``no`` as false, and keeps the last of two
equal keys. So only its parser is used, and each setting decides what its text means.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import yaml

from svmbench._util.redaction import redact
from svmbench._util.wording import printable
from svmbench.errors import InputError

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000
"""Counted with every alias expanded."""
MAX_DEPTH = 20

Key: TypeAlias = tuple[str | int, ...]

_UNTAGGED = "untagged"
_CORE = "tag:yaml.org,2002:"
_TAGS = {_UNTAGGED, *(_CORE + tag for tag in ("str", "int", "float", "bool", "seq", "map"))}
_NULLS = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"It nests more than {MAX_DEPTH} levels deep, or an alias contains itself."
_SYNTAX_REMEDIES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the Markdown fence around the config.",
    "escape": "Put a Windows path in single quotes, or use forward slashes.",
    "another document": "A config is one document: remove the second '---'.",
    "undefined alias": "Define it earlier with '&', or quote text that starts with '*'.",
}


class ConfigError(InputError):
    """Its message has a printable line for each fault."""

    @property
    def lines(self) -> list[str]:
        return str(self).split("\n")


class Unquoted(str):
    """Text written without quotes, which may therefore stand for a number or a truth value."""


class Fault(NamedTuple):
    """Something wrong with a config. Without a line of its own, it is at its key's."""

    key: Key
    message: str
    line: int | None = None


@dataclass
class Document:
    """A config before it is checked. One that came as a dict has no lines."""

    origin: str
    content: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def error(self, faults: Sequence[Fault]) -> InputError:
        """One error that lists the faults in the order of their lines."""
        placed = dict.fromkeys(self._placed(fault) for fault in faults)
        texts = [text for _, text in sorted(placed, key=lambda pair: pair[0])]
        if len(texts) > 1:
            texts.insert(0, f"{self.origin} has {len(texts)} errors.")
        return ConfigError("\n".join(map(printable, redact(texts))))

    def _placed(self, fault: Fault) -> tuple[int, str]:
        key = fault.key if fault.line else self._as_written(fault.key)
        line = fault.line or self.lines.get(key, 0)
        place = f"{self.origin}, line {line}" if line else self.origin
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        # repr shows the invisible characters that make a key look right and be unknown.
        shown = repr(name.removeprefix("."))[1:-1]
        return line, ": ".join(filter(None, [place, shown, fault.message]))

    def _as_written(self, key: Key) -> Key:
        """The key without the steps that shorthand leaves out, such as a list of one."""
        written: Key = ()
        value = self.content
        for part in key:
            in_list = isinstance(value, list | tuple) and isinstance(part, int)
            if in_list or (isinstance(value, dict) and part in value):
                written, value = (*written, part), value[part]
        return written


def read_document(path: Path) -> Document:
    """Parse a YAML file. Faults that leave the rest readable are collected, not raised."""
    document = Document(str(path))
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise document.error([Fault((), f"Cannot read the config: {error.strerror}.")]) from error
    return parse_document(document.origin, raw)


def parse_document(origin: str, raw: bytes) -> Document:
    document = Document(origin)
    if len(raw) > MAX_BYTES:
        message = f"A config may have up to {MAX_BYTES // 1024} KiB. Is this a data file?"
        raise document.error([Fault((), message)])
    try:
        root = yaml.compose(raw, _Parser)
    except yaml.MarkedYAMLError as error:
        raise document.error([_syntax_fault(error)]) from error
    except yaml.reader.ReaderError as error:
        message = f"This is not YAML text ({error.reason}). Save it as UTF-8."
        line = raw.count(b"\n", 0, error.position) + 1
        raise document.error([Fault((), message, line)]) from error
    except RecursionError:
        raise document.error([Fault((), _TOO_DEEP)]) from None
    if root is not None:
        document.content = _Builder(document).build(root, (), 0)
    return document


class _Parser(yaml.BaseLoader):
    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        return _UNTAGGED


@dataclass
class _Builder:
    document: Document
    values: int = 0

    def build(self, node: yaml.Node, key: Key, depth: int) -> Any:
        line = node.start_mark.line + 1
        self.values += 1
        if self.values > MAX_VALUES:
            message = f"With its aliases expanded, the config has over {MAX_VALUES:,} values."
            raise self.document.error([Fault(key[:1], message, line)])
        if depth > MAX_DEPTH:
            raise self.document.error([Fault(key[:1], _TOO_DEEP, line)])
        self.document.lines.setdefault(key, line)
        if node.tag not in _TAGS:
            self._fault(key, f"The tag {node.tag} is not supported. Remove it.", line)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*key, i), depth + 1) for i, item in enumerate(node.value)]
        if node.tag == _CORE + "str" or getattr(node, "style", None):
            return node.value
        return None if node.value in _NULLS else Unquoted(node.value)

    def _mapping(self, node: yaml.MappingNode, key: Key, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        first_lines: dict[str, int] = {}
        # Merges come last, so that a key which overrides one keeps its own line.
        for name_node, value in sorted(node.value, key=lambda pair: pair[0].value == "<<"):
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name_node, yaml.ScalarNode):
                self._fault(key, "A key must be a name, not a list or a mapping.", line)
            elif name in first_lines:
                message = f"Given twice, on line {first_lines[name]} and line {line}. Keep one."
                self._fault((*key, name), message, line)
            elif name == "<<":
                inherited = self._merged(value, key, depth) | inherited
            else:
                first_lines[name] = line
                self.document.lines.setdefault((*key, name), line)
                own[name] = self.build(value, (*key, name), depth)
        return inherited | own

    def _merged(self, node: yaml.Node, key: Key, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for part in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if isinstance(values := self.build(part, key, depth), dict):
                merged = values | merged
            else:
                self._fault(key, "'<<' takes an alias of a mapping.", part.start_mark.line + 1)
        return merged

    def _fault(self, key: Key, message: str, line: int) -> None:
        self.document.faults.append(Fault(key, message, line))


def _syntax_fault(error: yaml.MarkedYAMLError) -> Fault:
    cause = error.problem or ""
    if error.context and error.context_mark:
        cause = f"{error.context} on line {error.context_mark.line + 1}, {cause}"
    remedy = next(
        (text for sign, text in _SYNTAX_REMEDIES.items() if sign in cause),
        "Check the indentation, brackets and quotes, and put a space after each ':' and '-'.",
    )
    mark: Any = error.problem_mark  # the scanner, parser and composer all set it
    line = mark.line + 1
    if "\xa0" in "".join((mark.buffer or "").splitlines()[max(line - 2, 0) : line]):
        remedy = "Replace the no-break space on this line or the one before with a plain space."
    return Fault((), f"Not valid YAML: {cause}. {remedy}", line)
