"""The chapter that replays a descent."""

import json

import numpy as np

from slopewise.reporting.page.markup import Chapter, filled
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.replay import scenes
from slopewise.reporting.replay.run import Run
from slopewise.reporting.sections import figure

_MOST_WEIGHTS = 12


def replay(subject: Subject) -> Chapter:
    title = "The descent, epoch by epoch"
    if (run := Run.of(subject.trained)) is None:
        return Chapter(title, [])
    states = [f"epoch {x:,}, cost {y:.6g}" for x, y in zip(run.epochs, run.costs, strict=True)]
    if accuracies := run.model.record.result.accuracy_history:
        states = [
            f"{x}, accuracy {accuracies[y]:.1%}" for x, y in zip(states, run.epochs, strict=True)
        ]
    listed = sorted(run.moving[:_MOST_WEIGHTS])
    part = filled(
        "replay.html",
        states=states,
        frames=json.dumps,
        charts=[scenes.the_fit(run), scenes.the_cost(run), scenes.the_history(run)],
        weights=[_weight(run, at) for at in listed],
        others=len(run.moving) - len(listed),
        is_slice=not run.plane.free,
        is_sampled=not run.sample.is_whole,
    )
    return Chapter(title, [part])


def _weight(run: Run, at: int) -> tuple[str, list[str], list[str]]:
    """Its name, and in each frame its value and a bar on a scale of its own."""
    values = run.shown[:, at]
    bars = [f"M50 5h{length:.1f}" for length in 50 * values / np.abs(values).max()]
    return run.name(at), [figure(value) for value in values.tolist()], bars
