"""R's notation parses at R's precedence."""

import pytest

from slopewise.support.syntax import parse


def bracketed(node):
    parts = list(map(bracketed, node.operands))
    if node.kind == "chain":
        pairs = zip(node.operators, parts[1:], strict=True)
        return f"[{parts[0]}{''.join(f' {sign} {part}' for sign, part in pairs)}]"
    if node.kind == "sign":
        return f"[{node.value}{parts[0]}]"
    return parts[0] if node.kind == "group" else node.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y ~ a + (1 + x | g/h) + (x || g)", "[y ~ [a + [[1 + x] | [g / h]] + [x || g]]]"),
        ("a > 1 | b == 'u' & !c < 2", "[[a > 1] | [[b == 'u'] & [![c < 2]]]]"),
        ("!a %in% c(1, 2) && b", "[[![a %in% c(1, 2)]] && b]"),
        ("2 * a %in% 1:3", "[2 * [a %in% [1 : 3]]]"),
        ("-a^2:b", "[[-[a ^ 2]] : b]"),
    ],
)
def test_precedence(text, expected):
    assert bracketed(*parse(text)) == expected


def test_text_keeps_what_is_in_its_quotes():
    items = parse(r"""'a, b', "O'Brien", 'it\'s', "`x` ~ |", '', "a\\" """)
    assert {one.kind for one in items} == {"text"}
    assert [one.value for one in items] == ["a, b", "O'Brien", "it's", "`x` ~ |", "", "a\\"]
