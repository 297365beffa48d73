"""The picture of one solved problem."""

from svmbench.explain.confusion import confusion_chart
from svmbench.explain.margins import margins_chart
from svmbench.explain.marks import label
from svmbench.explain.plane import plane_chart
from svmbench.explain.solved import Solved
from svmbench.explain.tube import tube_chart
from svmbench.presentation.text import format_gap
from svmbench.presentation.theme import Spec
from svmbench.status import Status


def solution_chart(solved: Solved) -> Spec | None:
    """The chart that suits the model, or None if it needs a model that is missing."""
    qp = solved.qp
    if qp.X.shape[1] == 2 and qp.kernel.name != "precomputed" and not qp.formulation.is_regression:
        chart, notes = plane_chart(solved)
    elif solved.model is None:
        return None
    elif qp.formulation.is_regression:
        chart, notes = tube_chart(solved)
    elif len(solved.problem.dataset.classes) > 2:
        chart, notes = confusion_chart(solved)
    else:
        chart, notes = margins_chart(solved)
    verdict = "Certified" if solved.attempt.status is Status.CERTIFIED else "Not certified"
    if proof := solved.certificate:
        verdict += f", gap {format_gap(proof.gap)}."
    else:
        verdict += f": {solved.attempt.status.replace('_', ' ')}."
    title = {
        "text": f"{label(solved.problem.dataset.name)}: {solved.settings}",
        "subtitle": " ".join([verdict, *notes]),
        "fontSize": 16,
        "subtitleFontSize": 12,
        "offset": 14,
    }
    legends = {"legend": {"layout": {"margin": 24}}}
    return chart | {"title": title, "padding": 16, "config": legends}
