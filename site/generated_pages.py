"""The reference, as Markdown, from the table of options and from the docstrings."""

import html
import inspect
import re

import slopewise as sw
from slopewise.cli.options import ARGUMENTS, COMMANDS
from slopewise.estimators import Estimator
from slopewise.options import OF_FIT, OPTIONS, SECTIONS

PUBLIC = {name: getattr(sw, name) for name in sw.__all__}
CLASSES = {name: one for name, one in PUBLIC.items() if inspect.isclass(one)}
ESTIMATORS = {name: one for name, one in CLASSES.items() if issubclass(one, Estimator)}
PARAMETERS = {name: inspect.signature(one).parameters for name, one in ESTIMATORS.items()}


def options():
    listed = {option.name for section in SECTIONS.values() for option in section}
    in_python = [option for name, option in OPTIONS.items() if name not in listed]
    parts = []
    for title, section in {**SECTIONS, "only in Python": in_python}.items():
        rows = [
            [
                f"`{one.name}`" + f"<br>{_flag(one)}" * (one.name in listed),
                _meaning(one, _takers(one)),
            ]
            for one in section
        ]
        parts += [f"## {title[0].upper()}{title[1:]}", _table(["option", "meaning"], rows)]
    return "\n\n".join(parts)


def _takers(option):
    if option.name in inspect.signature(sw.GradientDescent).parameters and option.name != "seed":
        return " In Python it is a parameter of `GradientDescent`."
    takers = [name for name, own in PARAMETERS.items() if option.name in own]
    if not takers:
        return ""
    who = "the estimators" if takers == list(PARAMETERS) else ", ".join(f"`{x}`" for x in takers)
    return f" {'Also' if option.name in OF_FIT else 'Only'} a parameter of {who}."


def commands():
    parts = []
    for name, (purpose, arguments, groups) in COMMANDS.items():
        rows = [[f"`{one.upper()}`", _escaped(ARGUMENTS[one])] for one in arguments]
        own = [group for title, group in groups.items() if group is not SECTIONS.get(title)]
        rows += [[_flag(one), _meaning(one)] for group in own for one in group]
        usage = f"```text\nslopewise {name} {' '.join(arguments).upper()} [options]\n```"
        parts += [f"## slopewise {name}", purpose, usage, _table(["argument", "meaning"], rows)]
        parts += ["It also takes all [the options of a fit](options.md)."] * (
            len(own) < len(groups)
        )
    return "\n\n".join(parts)


def _flag(option):
    flags = ", ".join(option.flags)
    if option.is_switch:
        off = f", --no-{option.flags[-1][2:]}" * (option.default is not False)
        return f"<code>{flags}{off}</code>"
    return f"<code>{flags} {_escaped(option.values.shown).replace('&#124;', '&#124;<wbr>')}</code>"


def _meaning(option, more=""):
    default = f" Default: `{option.shown_default}`." if option.shown_default else ""
    return _escaped(option.help) + default + more


def _escaped(text):
    return re.sub(r"[|*`_$\[]", lambda sign: f"&#{ord(sign[0])};", html.escape(text, quote=False))


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def api():
    errors = {x: one for x, one in CLASSES.items() if issubclass(one, Exception)}
    sections = {
        "Functions": [_entry(x, one) for x, one in PUBLIC.items() if x not in CLASSES],
        "Estimators": [_entry(*pair) for pair in ESTIMATORS.items()],
        "Methods and attributes": _members(),
        "Settings": [_entry(x, one) for x, one in CLASSES.items() if x not in ESTIMATORS | errors],
        "Plots": [_entry(f"plot.{x}", getattr(sw.plot, x)) for x in sw.plot.__all__],
        "Errors and warnings": [f"### {x}\n\n{_docstring(one)}" for x, one in errors.items()],
    }
    return "\n\n".join(part for title, own in sections.items() for part in [f"## {title}", *own])


def _members():
    """Each once, though all estimators inherit it. One that they define apart is given for each."""
    owners = {}
    for title, kind in ESTIMATORS.items():
        for name in dir(kind):
            if not name.startswith("_") and name not in PARAMETERS[title]:
                member = getattr(kind, name)
                if callable(member) or inspect.isdatadescriptor(member):
                    owners.setdefault((name, _docstring(member)), (member, []))[1].append(title)
    entries = []
    for (name, _), (member, own) in sorted(
        owners.items(), key=lambda x: (x[0][0][-1] == "_", x[0])
    ):
        only = "" if own == list(ESTIMATORS) else f"\n\n*Of {', '.join(own)}.*"
        entries.append(_entry(f"model.{name}", member) + only)
    return entries


def _entry(name, thing):
    call = f"```python\n{_call(name, thing)}\n```\n\n" if callable(thing) else ""
    return f"### {name.replace('_', '&#95;')}\n\n{call}{_docstring(thing)}"


def _call(name, thing):
    signature = inspect.signature(thing)
    bare = [
        x.replace(annotation=x.empty) for x in signature.parameters.values() if x.name != "self"
    ]
    written = str(inspect.Signature(bare))
    prefix = "" if name.startswith("model.") else "sw."
    return re.sub(r"(.{50,80},) ", "\\1\n    ", prefix + name + written)


def _docstring(thing):
    """They are Markdown but for their examples, and for lists that have no line before them."""
    paragraphs = (inspect.getdoc(thing) or "").split("\n\n")
    return "\n\n".join(
        f"```pycon\n{one}\n```" if one.startswith(">>>") else _prose(one) for one in paragraphs
    )


def _prose(paragraph):
    if paragraph.startswith("    "):
        return paragraph
    pieces = re.split(r"(``.*?``)", paragraph, flags=re.S)
    text = "".join(one if one.startswith("``") else _escaped(one) for one in pieces)
    if text.startswith("Parameters:"):
        text = re.sub(r"\n(\w+): ", "\n- `\\1`: ", text.replace("&#95;", "_"))
    return text.replace(":\n- ", ":\n\n- ", 1)


GENERATED = {"options": options, "commands": commands, "api": api}
