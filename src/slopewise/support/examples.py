"""The tutorial and its data, which are installed with the package."""

from pathlib import Path

from slopewise.support.notes import unknown

_IN_CHECKOUT = dict.fromkeys(["penguins.csv", "SMSSpamCollection", "course.json"], "examples")
_IN_CHECKOUT["tutorial.md"] = "docs"


def example(name: str) -> Path:
    """The path of a bundled file.

    - "penguins.csv": 344 penguins (K. Gorman and Palmer Station LTER, CC0)
    - "SMSSpamCollection": 5,574 text messages (T. Almeida and J. M. Gómez Hidalgo, CC BY 4.0)
    - "course.json": the small tables of Sung Kim's course, and the costs of its descents
    - "tutorial.md": that course in slopewise, step by step
    """
    if name not in _IN_CHECKOUT:
        raise unknown("example", name, _IN_CHECKOUT)
    package = Path(__file__).parents[1]
    installed = package / "bundled"
    return (installed if installed.is_dir() else package.parents[1] / _IN_CHECKOUT[name]) / name
