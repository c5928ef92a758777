"""Put the page together: the findings, the contents, and then the chapters.

To add a chapter, write a function from a ``Subject`` to a ``Chapter``, and list it here.
"""

import base64
import hashlib
from collections.abc import Sequence
from itertools import zip_longest

from markupsafe import Markup

from slopewise import __version__
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation
from slopewise.reporting import several
from slopewise.reporting.figures.charts import drawing
from slopewise.reporting.headline import headline
from slopewise.reporting.page import (
    decisions,
    findings,
    of_descent,
    of_fitting,
    of_model,
    of_quality,
    verdict,
)
from slopewise.reporting.page.markup import bullets, filled, resource, tables
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.quality import scope_lines

CHAPTERS = (
    of_descent.replay,
    of_model.each_effect,
    of_model.pairs,
    of_model.each_level,
    of_model.the_model,
    of_quality.how_well,
    decisions.thresholds,
    decisions.worst_mistakes,
    of_quality.row_checks,
    of_fitting.the_data,
    of_fitting.the_fitting,
)


def render(fits: Sequence[Trained], evaluations: Sequence[Evaluation] = ()) -> str:
    """Several fits are those of overlapping 0/1 targets. Each may have an evaluation."""
    models = [trained.model for trained in fits]
    shown = list(zip_longest(fits, evaluations))[: several.MOST_IN_FULL]
    with drawing():
        bodies = [_body(Subject(*pair), number) for number, pair in enumerate(shown, 1)]
    page = {"bodies": bodies, "version": __version__, **_script(bodies)}
    if len(models) == 1:
        return str(filled("page.html", **page, title=headline(models[0])[0]))
    figures = [evaluation.figures() for evaluation in evaluations]
    overview = (
        several.overview(models, figures, "on the evaluated rows")
        if evaluations
        else several.fitted_overview(models)
    )
    title, remarks = several.title(models), several.remarks(models)
    return str(filled("page.html", **page, title=title, remarks=remarks, overview=tables(overview)))


def _script(bodies: list[Markup]) -> dict[str, str]:
    """Only a replay has one. The page's policy names it by its hash, and lets no other run."""
    if not any('<div class="replay">' in body for body in bodies):
        return {}
    script = resource("replay.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"script": Markup(script), "digest": digest}


def _body(subject: Subject, number: int) -> Markup:
    model, figures, where = subject.model, subject.figures, subject.where
    chapters = (write(subject) for write in CHAPTERS)
    return filled(
        "model.html",
        number=number,
        title=headline(model)[0],
        verdict=verdict.sentence(model, figures, where) if figures else "",
        context=verdict.against_straight(model, figures),
        scope=scope_lines(figures),
        findings=findings.findings(subject),
        tiles=verdict.tiles(model, figures) if figures else [],
        is_untested=where in ("", "training"),
        worries=bullets(subject.notes[0]),
        chapters=[chapter for chapter in chapters if any(chapter.parts)],
    )
