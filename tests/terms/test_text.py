"""Text as words: tokens against a plain reference, fits against scikit-learn, and every route."""

import json
import math
import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from support import ROOT, notes

import slopewise as sw
from slopewise import cli
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.read import read_table
from slopewise.model.scoring.row_words import WordParts
from slopewise.terms.text import bags, counting, splitting, weighting
from slopewise.terms.text.alphabet import SPACES, SYMBOLS
from slopewise.terms.text.strings import from_strings

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
AWKWARD = [
    "WIN £500!!! Call 0871-22 now",
    unicodedata.normalize("NFD", "정말 재미있는 영화 Café"),
    "ÉTÉ İstanbul STRASSE ΟΔΟΣ Привет",
    "这部电影很好看。真的！",  # noqa: RUF001
    "it's a \\ [ ] 'quoted' \"thing\"; -- 100% $1",
    "\tgood\u00a0prize\r\nfree\u200bcall \U0001f600\U0001f600\u2764\ufe0f \U00020000",
    "a",
    "  ",
]


def reference_tokens(text):
    spaces, symbols = (
        "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges)
        for ranges in (SPACES, SYMBOLS)
    )
    small = "".join(letter.lower()[0] for letter in unicodedata.normalize("NFC", text))
    words = re.findall(f"[{symbols}]|[^{spaces}{symbols}]+", small)
    runs = {
        f"[{f' {word} '[at : at + size]}]"
        for word in words
        for size in (1, 2, 3, 4)
        for at in range(len(word) + 3 - size)
    }
    return {*words, *map(" ".join, pairwise(words)), *runs - {"[ ]"}}


@cache
def messages():
    path = ROOT / "examples" / "SMSSpamCollection"
    return pd.read_csv(path, sep="\t", names=["y", "sms"], quoting=3, keep_default_na=False)


@cache
def mixed():
    generator, frame = np.random.default_rng(0), messages()[:400].copy()
    frame.loc[: 2 * len(AWKWARD) - 1, "sms"] = AWKWARD * 2
    frame.loc[30:45, "sms"] = None
    frame["size"] = generator.standard_normal(400) + (frame.y == "spam")
    frame["town"] = generator.choice(["Bern", "Oslo"], 400)
    return frame, sw.fit(frame, "y", folds=0)


def term_of(model):
    return model.training_.model.design.terms[0]


@pytest.mark.parametrize("piece_bytes", [7, 1 << 21])
def test_tokens_are_those_of_a_plain_reference(piece_bytes, monkeypatch):
    monkeypatch.setattr(splitting, "_PIECE_BYTES", piece_bytes)
    generator, alphabet = np.random.default_rng(0), sorted(set("".join(AWKWARD)))
    texts = AWKWARD + ["".join(generator.choice(alphabet, n)) for n in [0, *range(60), 0]]
    bag = bags.bag_of(from_strings(texts), with_runs=True)
    tokens = np.array(bag.tokens.to_pylist(), object)
    assert len(set(tokens)) == len(tokens)
    assert [set(tokens[row]) for row in bag.holds.toarray()] == list(map(reference_tokens, texts))


def test_a_fit_is_scikit_learns_on_the_same_weighting(monkeypatch):
    monkeypatch.setattr("slopewise.fitting.shrinkage.recalibration._CLEARLY", np.inf)
    frame = messages()[:300]
    rows = list(map(reference_tokens, frame.sms))
    counts = Counter(token for row in rows for token in row)
    model = sw.fit(frame, "y", folds=0)
    tokens = term_of(model).tokens
    assert set(tokens) == {token for token, rows in counts.items() if rows > 1}
    rarity = [round(1 + math.log(300 / counts[token]), 2) for token in tokens]
    X = np.array([[token in row for token in tokens] for row in rows]) * rarity
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    theirs = LogisticRegression(C=1 / (300 * model.alpha_), tol=1e-10, solver="newton-cg")
    assert_allclose(model.predict_proba(frame), theirs.fit(X, frame.y).predict_proba(X), atol=1e-4)


def test_the_spam_filter_needs_no_options():
    frame = messages()
    is_test = np.random.default_rng(0).permutation(len(frame)) < len(frame) // 4
    model = sw.fit(frame[~is_test], "y", folds=0)
    figures = model.evaluate(frame[is_test])
    assert figures["accuracy"] >= 0.987
    assert figures["log_loss"] < 0.033  # scikit-learn's best C gives 0.026
    summary = model.summary()
    assert len(str(summary).splitlines()) < 70
    assert {"txt", "mobile"} <= {
        x["word"] for x in summary.to_dict()["words"] if x["towards"] == "spam"
    }


def test_words_that_say_nothing_are_shrunk_away():
    frame = messages()[:1200].assign(y=np.random.default_rng(0).integers(2, size=1200))
    model = sw.fit(frame[:600], "y", folds=0)
    assert model.evaluate(frame[600:])["log_loss"] < math.log(2) + 0.01


def test_a_word_of_one_row_stays_out_of_the_file_whatever_its_weight(tmp_path):
    frame = messages()[:200].assign(w=5)
    frame.loc[0, "sms"] = "my password is xyzzyq xyzzyq"
    sw.fit(frame, "y", weights="w", folds=0).save(tmp_path / "m.json")
    assert "xyzzyq" not in (tmp_path / "m.json").read_text()


def test_each_fold_learns_its_own_vocabulary_from_one_tokenising(monkeypatch):
    calls, sizes, vocabulary = [], [], counting.TokenSurvey.vocabulary
    monkeypatch.setattr(bags, "split", lambda x: calls.append(len(x)) or splitting.split(x))
    monkeypatch.setattr(
        counting.TokenSurvey, "vocabulary", lambda x, n: sizes.append(x.weight) or vocabulary(x, n)
    )
    sw.fit(messages()[:200], "y", folds=2)
    assert [rows for rows in calls if rows > 1] == [200]
    assert sizes[0] == sum(sizes[1:]) == 200


def test_the_vocabulary_and_its_counting_are_bounded(monkeypatch):
    monkeypatch.setattr(counting, "_MOST_COUNTED", 3000)
    texts = messages().sms[:400].tolist()
    parts = [bags.bag_of(from_strings(texts[at::8]), with_runs=True) for at in range(8)]
    first, *rest = (counting.TokenSurvey.of(bag, np.ones(50)) for bag in parts)
    total = sum(rest, first)
    assert sum(len(part.rows) for part in total.parts) <= 6000
    counts = Counter(token for text in texts for token in reference_tokens(text))
    least = counts.most_common(101)[-1][1]
    assert set(total.vocabulary(100).tokens.to_pylist()) == {x for x in counts if counts[x] > least}


def test_threads_do_not_change_a_bit(monkeypatch):
    frame, model = mixed()
    monkeypatch.setenv("SLOPEWISE_THREADS", "1")
    monkeypatch.setattr(splitting, "_PIECE_BYTES", 999)
    assert (sw.fit(frame, "y", folds=0).coef_ == model.coef_).all()


def test_empty_text_is_a_gap_on_every_route(tmp_path):
    frame, model = mixed()
    assert "sms is missing" in model.terms_
    assert model.training_.model.record.rows == len(frame)
    frame.to_csv(tmp_path / "t.csv", index=False, na_rep="NA")
    for data, options in [
        (tmp_path / "t.csv", {"memory": "100kB"}),
        (dd.from_pandas(frame, npartitions=3), {}),
    ]:
        other = sw.fit(data, "y", folds=0, **options)
        assert other.terms_ == model.terms_
        assert_allclose(other.predict_proba(frame), model.predict_proba(frame), atol=1e-5)


def test_exports_split_any_script_as_predict_does(engine):
    frame, model = mixed()
    new = frame[:40].copy()
    new.loc[20:24, "sms"] = ["n/a", "zzzz", "", "ПРИВЕТ café 정말", "Οδοσ \u212a"]
    if engine.name in ("duckdb", "postgresql"):
        engine.check(model, new)
    else:
        with pytest.raises(sw.InputError, match=f"(?i){engine.name} cannot split column .sms."):
            engine.check(model, new)


def test_a_long_file_is_packed_and_predicts_to_the_bit(tmp_path):
    frame = messages()[:1500].assign(size=np.arange(1500) % 7 / 3)
    model = sw.fit(frame, "y", folds=0)
    model.save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["coef"]["shape"] == list(model.coef_.shape)
    assert (sw.load(tmp_path / "m.json").predict_proba(frame) == model.predict_proba(frame)).all()


def test_explanations_add_up_and_name_words(tmp_path):
    frame, model = mixed()
    assert_allclose(sum(model.explain(frame).values()), model.decision_function(frame), atol=1e-12)
    term = term_of(model)
    texts = frame.sms.fillna("")[50:90].tolist()
    bag, coef = bags.bag_of(from_strings(texts), True), model.coef_[:, : term.size]
    by_word = WordParts(term, coef, bag, has_runs=True).of(bag.holds, np.zeros(40, int)).sum(axis=1)
    assert np.ptp(by_word - model.explain(frame[50:90])["contribution_sms"]) < 1e-12
    model.save(tmp_path / "m.json")
    frame[:1].assign(sms="I can claim it").to_csv(tmp_path / "t.csv", index=False)
    paths = [str(tmp_path / name) for name in ("m.json", "t.csv", "out.csv")]
    assert cli.run(["predict", *paths[:2], "--explain", "-o", paths[2]]) == 0
    assert pd.read_csv(paths[2]).words_sms[0].startswith("claim (+")


def made_up(pattern, rows=200):
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("abcdefghij"), 6)).title() for _ in range(300)]
    return [pattern.format(*generator.choice(words, 9), n=n) for n in range(rows)]


@pytest.mark.parametrize(
    ("cells", "is_prose"),
    [
        (made_up("{}, Mrs. {} {} ({} {})"), False),
        ([cell.lower() for cell in made_up("{} {} {}")], False),
        (made_up("{n} {} {} Street, Apt 4, {} {}, {} IL 62704"), False),
        (made_up("서울특별시 강남구 역삼동 테헤란로 {n} 한국 빌딩"), False),
        (made_up("https://example.com/{}/{}?page={n}"), False),
        (["I do not agree with that at all", "I agree with that in every way"] * 100, False),
        ([cell if at % 3 == 0 else None for at, cell in enumerate(messages().sms[:200])], False),
        (messages().sms[:200].str.upper(), True),
        (made_up("{} {} {} {} {} {} {} {} {}"), True),
        (["这部电影真的很好看我喜欢" + chr(0x4E00 + at) * (at % 9) for at in range(200)], True),
    ],
)
def test_names_addresses_and_levels_are_not_prose(cells, is_prose):
    x, y = np.random.default_rng(0).standard_normal((2, 200))
    model = sw.fit(pd.DataFrame({"c": cells, "x": x, "y": y}), folds=0)
    assert model.summary().to_dict()["columns"]["c"].startswith("text") == is_prose


def test_statistics_leave_prose_out_or_refuse_it():
    frame = mixed()[0]
    model = sw.fit(frame, "y", alpha=0, folds=0)
    assert "sms" in notes(model, "left_out")
    with pytest.raises(sw.InputError, match="Words need a penalty"):
        sw.fit(frame, "y", text="sms", errors="hc1")
    with pytest.raises(sw.InputError, match="cannot be in a product"):
        sw.fit(frame, "y", text="sms", terms="sms:size")


def test_an_estimator_reads_the_columns_that_it_is_given():
    X, y = (
        pd.DataFrame({"tags": ["red big", "red small", "blue big", "blue small"] * 9}),
        [1, 1, 0, 0],
    )
    model = sw.LogisticRegression(text="tags").fit(X, y * 9)
    assert model.predict(pd.DataFrame({"tags": ["RED", "so blue"]})).tolist() == [1, 0]


def test_the_report_shows_words_as_text(tmp_path):
    frame = pd.DataFrame({"t": ["<b> 최고 영화", "</svg> 최악 영화"] * 20, "y": ["a", "b"] * 20})
    sw.fit(frame, text="t", folds=0).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "최고" in page
    assert "&lt; b" in page


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_texts_of_several_lines_are_read_whole(end, tmp_path):
    frame = messages()[:60].assign(sms=lambda x: x.sms.str.replace(". ", f'."{end}{end}'))
    frame.to_csv(tmp_path / "t.csv", index=False, lineterminator=end)
    table = read_table([tmp_path / "t.csv"], ReadOptions())
    assert table.columns["sms"].to_pylist() == frame.sms.tolist()


def test_a_quotation_within_a_cell_does_not_slow_the_reading(tmp_path, monkeypatch):
    frame = pd.DataFrame({"text": ['he said, "no, never"', "so good"] * 30, "y": [0, 1] * 30})
    frame.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.delattr("slopewise.data.reading.delimited.text._walk")
    table = read_table([tmp_path / "t.csv"], ReadOptions())
    assert table.columns["text"].to_pylist() == frame.text.tolist()


def test_a_hashtag_is_no_comment(tmp_path):
    rows = ["text,y", *["so good,1", "#happy day,1", '"#1, by far",0'] * 300]
    for comments in ([], ["# checked, twice"]):
        (tmp_path / "t.csv").write_text("\n".join([*rows[:800], *comments, *rows[800:]]))
        assert read_table([tmp_path / "t.csv"], ReadOptions()).rows == 900


def test_a_stream_is_encoded_once_and_not_in_each_pass(tmp_path, monkeypatch):
    rows, encode = [], sw.terms.Text.encode
    monkeypatch.setattr(
        sw.terms.Text, "encode", lambda x, v: rows.append(len(v.missing("sms"))) or encode(x, v)
    )
    messages()[:200].to_csv(tmp_path / "t.csv", index=False)
    model = sw.fit(tmp_path / "t.csv", "y", memory="100kB", folds=2)
    assert "streamed" in notes(model, "reading")
    assert sum(rows) <= 6 * 200  # the fit, and each fold's two sides


def test_a_flexible_stream_looks_its_tokens_up_only_once_for_each_design(tmp_path, monkeypatch):
    frame = messages()[:200].assign(size=np.random.default_rng(0).standard_normal(200))
    frame.to_csv(tmp_path / "t.csv", index=False)
    wanted = sw.fit(frame, "y", flexible=True, folds=0).predict_proba(frame)
    rows, weighted = [], weighting.weighted
    monkeypatch.setattr(
        weighting, "weighted", lambda x, *rest: rows.append(x.shape[0]) or weighted(x, *rest)
    )
    model = sw.fit(tmp_path / "t.csv", "y", memory="100kB", flexible=True, folds=0)
    assert "streamed" in notes(model, "reading")
    assert sum(rows) <= 5 * 200 < model.result_.passes * 200
    assert_allclose(model.predict_proba(frame), wanted, atol=0.02)


def test_a_rare_class_is_not_given_too_low_a_chance():
    frame = messages()
    model, new = sw.fit(frame[:1000], "y", folds=2), frame[1000:]
    assert "recalibrated" in notes(model, "shrunk")
    chances, is_spam = model.predict_proba(new)[:, 1], new.y == "spam"
    middling = (chances > 0.05) & (chances < 0.8)
    assert chances[middling].mean() == pytest.approx(is_spam[middling].mean(), abs=0.12)
    assert chances.mean() == pytest.approx(is_spam.mean(), abs=0.007)
