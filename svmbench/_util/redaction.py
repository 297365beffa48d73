"""Taking passwords, tokens and the user's folders out of what is saved, shown or shared."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
ELSEWHERE = "…/"
# Hiding a shorter value wherever it occurs would garble the numbers and words of a message.
_SHORTEST_SECRET = 4
# The keys inside these are the user's class labels, and "pass" is an ordinary one.
_BY_CLASS_LABEL = ("class_weight", "class_weights")

# "max_tokens", "keyword" and "passes" are ordinary settings, so whole words are matched.
_SECRET_NAME = re.compile(
    r"(?:password|passwd|passphrase|secrets?|token|apikey|credentials?)(?:_|\d*$)"
    r"|(?:^|_)(?:pwd?|key|auth|authorization|bearer|cookies?|signature|sig)\d*$|^pass$"
)
_URL = re.compile(
    r"(?P<scheme>\b[a-z][a-z0-9+.-]{0,30}://)"
    # A password may be typed with any sign unescaped, but "host:80/a@b" has no password.
    r"(?:(?P<user>[^\s/?#:\[]*:(?!\d+/)\S*|[^\s/?#]*)@)?"
    r"(?P<place>[^\s?#&'\"<>]*)(?:[?#&](?P<query>[^\s'\"<>]*?)(?=[.,:;)]*(?:[\s'\"<>]|$)))?",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]+)(?P<sign>=|["']: ?)(?P<value>"[^"]*"|'[^']*'|[^\s&;,'"(){}]+)"""
)
# The folders of an absolute path. A folder's name may have spaces, but not the end of a clause.
_FOLDERS = re.compile(
    r"""(?:^|(?<=[\s'"`(\[=,:]))(?:/|[A-Za-z]:[\\/]+|\\\\)"""
    r"""(?:[^\s\\/'"]+(?:(?<![.,:;]) [^\s\\/'"]+){0,3}[\\/]+)+"""
)


def redact(value: Any, *known: Any) -> Any:
    """Text or nested settings, in the same shape, without secrets or absolute paths.

    A URL loses its user, password, query and fragment. A value under a name such as ``password``
    or ``api_key`` becomes ``***``. An absolute path becomes relative if it is inside the working
    folder, and ``…/name`` if not. Paths come back as text, and tuples as lists.

    Parameters
    ----------
    value : str, Path, mapping, list or tuple
        Anything else is returned as it is.
    *known : str, mapping or list
        URLs and settings whose secrets are hidden wherever they occur in ``value``, as they may
        when a library words an error.
    """
    secrets = {form for secret in _secrets(known) for form in (secret, unquote(secret))}
    long_enough = (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)
    return _redact(value, sorted(long_enough, key=len, reverse=True))


def is_secret_name(name: object) -> bool:
    """Whether a setting of this name is likely to hold a password, a token or a key."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", str(name)).lower()
    return bool(_SECRET_NAME.search(words))


def _redact(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, Mapping):
        return {
            name: HIDDEN if _is_secret(name, entry) else _redact(entry, secrets)
            for name, entry in value.items()
        } | {name: value[name] for name in _BY_CLASS_LABEL if name in value}
    if isinstance(value, list | tuple):
        pairs = _with_flags(value)
        return [HIDDEN if hidden else _redact(entry, secrets) for entry, hidden in pairs]
    if not isinstance(value, str | PurePath):
        return value
    text = _URL.sub(_public_url, str(value))
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return _FOLDERS.sub(ELSEWHERE, _ASSIGNMENT.sub(_public_assignment, _relative(text)))


def _with_flags(words: Sequence[Any]) -> Iterator[tuple[Any, bool]]:
    """Each word, and whether it follows a flag such as a command's ``--token``."""
    for before, word in zip([None, *words], words, strict=False):
        is_flag = isinstance(before, str) and before.startswith("-") and "=" not in before
        yield word, is_flag and _is_secret(before, word)


def _is_secret(name: object, value: object) -> bool:
    return is_secret_name(name) and not (value is None or isinstance(value, bool))


def _public_url(url: re.Match[str]) -> str:
    return url["place"] if url["scheme"] == "file://" else url["scheme"] + url["place"]


def _public_assignment(pair: re.Match[str]) -> str:
    if is_secret_name(pair["name"]):
        quote = pair["value"][0] if pair["value"][0] in "'\"" else ""
        return f"{pair['name']}{pair['sign']}{quote}{HIDDEN}{quote}"
    return pair["name"] + pair["sign"] + _ASSIGNMENT.sub(_public_assignment, pair["value"])


def _relative(text: str) -> str:
    """Paths inside the working folder made relative, and the home folder's name left out."""
    here, home = Path.cwd(), Path.home()
    # From above the home folder, a relative path would still name the user.
    for folder, short in ((here, "."), (home, "~"))[here in home.parents :]:
        start = rf"(?<![\w./]){re.escape(str(folder))}"
        text = re.sub(rf"{start}(?![\w\\/-]|\.\w)", short, text)
        text = re.sub(rf"{start}[\\/]", "" if folder == here else "/~/", text)
    return text


def _secrets(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, entry in value.items():
            yield from _secrets(entry, secret or _is_secret(name, entry))
    elif isinstance(value, list | tuple):
        for entry, hidden in _with_flags(value):
            yield from _secrets(entry, secret or hidden)
    elif secret:
        yield from (str(value), str(value).rpartition(" ")[2])  # as in "Bearer …"
    elif isinstance(value, str):
        for url in _URL.finditer(value):
            if user := url["user"]:
                yield user.partition(":")[2] or user
                yield base64.b64encode(unquote(user).encode()).decode()  # as HTTP sends it
            yield url["query"] or ""
        for pair in _ASSIGNMENT.finditer(value):
            if is_secret_name(pair["name"]):
                yield pair["value"].strip("'\"")
