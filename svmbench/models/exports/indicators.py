"""One-hot encoding as tables to look spellings up in, for programs that cannot judge them."""

from contextlib import suppress

from svmbench.datasets.examples import MISSING_CATEGORY
from svmbench.datasets.recipe import Recipe
from svmbench.errors import InputError


def indicator_lookups(recipe: Recipe) -> list[dict[str, int]]:
    """For each text column, the indicator of every spelling that is likely to occur.

    Those are the training rows' spellings and the missing ones, in the usual letter cases, with a
    space at either end, and as a float would be written.
    """
    lookups = []
    missing = recipe.roles.missing if recipe.roles else ()
    columns = zip(recipe.vocabularies, recipe.preprocessing.categories, missing, strict=True)
    for known, codes, gaps in columns:
        found, gap = dict(known.codes), known.codes.get(MISSING_CATEGORY, -1)
        for written in (*known.codes, *gaps):
            for form in (written.lower(), written.upper(), written.title(), _as_float(written)):
                with suppress(InputError):  # One that could be either is left as a new value.
                    code = gap if form.lower() in gaps else known.code(form, recipe.spellings, "")
                    found.setdefault(form, code)
        # NumPy writes Python's missing values so.
        found = dict.fromkeys(("None", "nan", "<NA>"), gap) | found
        places = {code: at for at, code in enumerate(codes.tolist())}
        lookups.append(
            {
                spaced: places[code]
                for form, code in found.items()
                if code in places
                for spaced in (form, f" {form}", f"{form} ")
            }
        )
    return lookups


def _as_float(written: str) -> str:
    return f"{written}.0" if written.removeprefix("-").isdecimal() else written
