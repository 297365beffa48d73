"""How numbers, dates and missing values are written. Python and Arrow both run these patterns."""

import re

MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n")
MISSING_NUMBER = (*MISSING, "none")
USUAL_MISSING = (*MISSING, *map(str.upper, MISSING))
"""For comparisons that cannot ignore letter case."""

QUOTES = "=?['\"‘’“”]"
"""Put round a number, or only before it, so that a spreadsheet leaves it as it is."""
_CURRENCY_SIGNS = "$¢-¥֏؋৳฿៛₠-⃀"
_CURRENCY = (
    f"[a-z]{{0,3}}[{_CURRENCY_SIGNS}]|rs\\.?|rp\\.?|kr\\.?|rm|zł"
    "|usd|eur|gbp|jpy|cny|rmb|inr|chf|cad|aud|nzd|brl|mxn|rub|krw|sek|nok|dkk|pln|zar|sgd|hkd|aed"
)
_SIGN = f"[{_CURRENCY_SIGNS}%]"
_GAP = "[ '’]"


def _number(mark: str, separator: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]?[0-9]?(?:(?:{separator}|{_GAP})[0-9]{{3}})+"
    return f"^[+-]?(?:(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)$"


NUMBER_WITH = {".": _number(r"\.", ","), ",": _number(",", r"\.")}
"""By decimal mark, the numbers that can be read with it, in lower case."""

_DIGITS = f"[.,]?[0-9]+(?:(?:[.,]|{_GAP})[0-9]{{3}})*(?:[.,][0-9]+|\\.)?(?:e[+−-]?[0-9]+)?"
NUMBER_LIKE = (
    f"^(?:{QUOTES})?[(<>~+−-]? ?{_SIGN}? ?[+−-]?(?:{_DIGITS}|inf|infinity) ?{_SIGN}?[)-]?"
    f"(?:{QUOTES})?$"
)
"""Whatever was meant as a number, even if it cannot be read as one."""

AS_IN_ACCOUNTS = {
    f"^({_SIGN}?) ?\\(({_SIGN}? ?{_DIGITS} ?{_SIGN}?)\\)$": r"-\1\2",
    f"^({_SIGN}?[0-9]+[.,][0-9.,]+)-$": r"-\1",  # A whole 2- may be a grade.
    f"^([{_CURRENCY_SIGNS}]) *-$": r"\10",
}
"""How accounts write a negative number or zero, and how to rewrite it."""

_UNIT = "[^0-9 \t.,;|:/+()'’_-][^0-9 \t,;|]{0,11}[23]?|fl oz|sq ft|sq m"
QUANTITY = (
    f"^(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}|%) ?)?(?P<digits>[+-]?{_DIGITS})"
    f"(?: ?(?P<unit>{_UNIT}))?$"
)
"""A number with any currency before it or unit after it. Other prefixes make codes, as in P17."""
HUNDREDS_OF_THOUSANDS = f"^[+-]?(?:{_CURRENCY}) ?[1-9][0-9]{{2}},[0-9]{{3}}$"
"""Fuel may cost €1,459 with a decimal comma, but nothing that costs hundreds has three decimals."""
MEASUREMENT = (
    f"^(?:[^0-9]{{0,4}}(?:[0-9,]+\\.[0-9]+[^0-9]{{0,8}}|{_DIGITS} (?:{_UNIT}))"
    f"|(?:{_CURRENCY}|[^ -~]) ?{_DIGITS}[kmb]?)$"
)
"""A fraction, a unit or a currency shows that this is no code."""
CODE = (
    "^(?:(?:[A-Z][A-Z0-9 ./_#-]*|[0-9][0-9./_-]*[A-Z][A-Z0-9 ./_-]*|[a-z][a-z0-9_-]*)[0-9][A-Z]*"
    "|[0-9]+[a-f][0-9a-f]{2,})$"
)
"""Letters before digits, as in PC 17599, V57, 1Z999 or 3fa9c. This is for cells as written."""
SUFFIXED_CODE = "^[0-9]{4,}[A-Z]{1,2}$"
"""85123A is a code where the letters vary. Otherwise they may be a unit, as in 1200W."""

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = "[0-9][0-9]?"
DATE = (
    f"^(?:[0-9]{{4}}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.][0-9]{{4}}|{_DAY}/{_DAY}/{_DAY}"
    f"|{_DAY}[ -]{_MONTH}[ -][0-9]{{2,4}}|{_MONTH} {_DAY},? [0-9]{{4}})(?:[ t].*)?$"
)

_CODE = re.compile(CODE)
_NUMBER_LIKE = re.compile(NUMBER_LIKE)
_QUANTITY = re.compile(QUANTITY)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_NUMBER


def unit_of(cell: str) -> str:
    """The currency or unit that a number is written with, if any."""
    return parts.expand(r"\g<currency>\g<unit>") if (parts := _QUANTITY.match(cell.lower())) else ""


def is_code(cell: str) -> bool:
    return _CODE.match(cell) is not None and not (is_number(cell) or unit_of(cell))


def is_number(cell: str) -> bool:
    return _NUMBER_LIKE.match(cell.lower()) is not None
