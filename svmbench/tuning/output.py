"""What `svmbench tune` says about a search."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from svmbench._util.wording import assignments, count_of, printable, value_text, without_numbers
from svmbench.presentation.text import format_gap, strict_json
from svmbench.tuning.grids import Setting
from svmbench.tuning.search import Search

_MOST_CAUSES = 5


def setting_text(setting: Setting) -> str:
    return ", ".join(assignments(setting))


def search_warnings(search: Search) -> Iterator[str]:
    """Whatever makes the best setting less than certain."""
    faults = _by_kind(search.faults)
    for cause, count in faults.most_common(_MOST_CAUSES):
        rest = ", and the rest still count" if search.best else ""
        yield f"{count_of(count, 'fit')} failed{rest}. {cause}"
    if others := sum(count for _, count in faults.most_common()[_MOST_CAUSES:]):
        yield f"{count_of(others, 'more fit')} failed for other reasons."
    tolerance = search.estimator.tol
    if short := [each for each in search.results if (each.gaps > tolerance).any()]:
        gaps = np.concatenate([each.gaps for each in short])
        worst = max(short, key=lambda each: np.nanmax(each.gaps))
        yield (
            f"{count_of(int((gaps > tolerance).sum()), 'fit')} stopped short of a gap of "
            f"{tolerance:g}. The worst was {format_gap(np.nanmax(gaps))}, at "
            f"{setting_text(worst.setting)}. Scale the features, or lower C."
        )
    if best := search.best:
        for name, edge in search.grid.edges(best.setting).items():
            yield (
                f"The best {name}, {value_text(best.setting[name])}, is at the grid's edge: it is "
                f"the {edge} tried, so a better one may lie beyond it."
            )
        if best.mean <= search.trivial:
            yield "No setting beats the trivial model. Check the label, and try --scale standard."


def _by_kind(faults: Counter[str]) -> Counter[str]:
    """Causes that differ only in their numbers, as from fold to fold, count as the first."""
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for cause, count in sorted(faults.items()):
        counts[first.setdefault(without_numbers(cause), cause)] += count
    return counts


def search_text(search: Search, test_score: float | None, command: str, finished: bool) -> str:
    best, metric = search.best, search.metric
    assert best
    scored = sum(math.isfinite(each.mean) for each in search.results)
    guess = "the commonest class" if search.classifying else "the mean"
    lines = [
        f"Best {'' if finished else 'so far '}of {count_of(scored, 'setting')}: "
        f"{setting_text(best.setting)}",
        f"  {metric}: {best.mean:.4g} ± {best.spread:.2g} over {count_of(search.folds, 'fold')}",
        f"  A trivial model, which always predicts {guess}: {search.trivial:.4g}",
    ]
    if test_score is not None:
        shown = "not defined" if math.isnan(test_score) else f"{test_score:.4g}"
        lines.append(f"  {metric} on the test rows, refitted on all training rows: {shown}")
    lines += ["", "To find the fastest solver for this setting:", f"  {command}"]
    return "\n".join(map(printable, lines))


def search_json(search: Search, test_score: float | None, command: str, finished: bool) -> str:
    best = search.best
    assert best
    grid = [
        {
            "params": each.setting,
            "mean_score": each.mean,
            "std_score": each.spread,
            "scores": each.scores,
            "gap": np.fmax.reduce(each.gaps),
        }
        for each in search.results
    ]
    return strict_json(
        {
            "best_params": best.setting,
            "best_score": best.mean,
            "best_std": best.spread,
            "metric": search.metric,
            "folds": search.folds,
            "trivial_score": search.trivial,
            "test_score": test_score,
            "finished": finished,
            "warnings": [*search.notices, *search_warnings(search)],
            "recommend": command,
            "grid": grid,
        }
    )
