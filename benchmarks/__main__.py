"""Run workloads, each in a process of its own, and print or publish the results."""

import argparse
import json
import subprocess
import sys

from benchmarks import (
    accuracy,
    cliffs,
    commands,
    constrained,
    data,
    everyday,
    flexible,
    intervals,
    measuring,
    mixed,
    page,
    prose,
    quantiles,
    scaling,
    serving,
    smooths,
    sweep,
)
from benchmarks.contests import CONTESTS

OTHERS = {
    one.__name__: one
    for one in (
        everyday.everyday,
        cliffs.cliffs,
        commands.command,
        commands.command_small,
        commands.reading,
        prose.prose,
        scaling.dask,
        scaling.growth,
        scaling.shapes,
        commands.streaming,
        serving.serving,
        flexible.flexible,
        flexible.flexible_million,
        flexible.flexible_growth,
        accuracy.flexible_peers,
        smooths.smooth,
        quantiles.quantile,
        constrained.constrained,
        mixed.mixed,
        mixed.mixed_growth,
        intervals.intervals,
        sweep.sweep,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "names", nargs="*", help=f"all, unless some of: {', '.join([*CONTESTS, *OTHERS])}"
    )
    parser.add_argument(
        "--publish", action="store_true", help="put the latest results in docs/benchmark.md"
    )
    parser.add_argument("--first-call", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if strange := set(arguments.names) - {*CONTESTS, *OTHERS}:
        parser.error(f"no such workload: {', '.join(strange)}")
    if arguments.publish:
        page.publish()
    elif arguments.first_call:
        contest = CONTESTS[arguments.names[0]]()
        print(measuring.once(lambda: contest.fit(contest.X, contest.y))[0])
    elif len(arguments.names) == 1:
        (name,) = arguments.names
        result = OTHERS[name]() if name in OTHERS else measuring.hold(name, CONTESTS[name]())
        data.cached(f"result-{name}.json").write_text(json.dumps(result))
        print(name, json.dumps(result))
    else:
        names = arguments.names or [*CONTESTS, *OTHERS]
        sys.exit(
            max(
                subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode
                for name in names
            )
        )


if __name__ == "__main__":
    main()
