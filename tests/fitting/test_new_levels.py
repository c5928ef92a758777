"""Beside held-out figures for known levels stand those for new ones."""

import numpy as np
import pandas as pd
import pytest

import slopewise as sw


def shops(levels=80, rows=10):
    generator = np.random.default_rng(0)
    shop = np.arange(levels * rows) % levels
    x, noise = generator.normal(size=(2, len(shop)))
    y = x + 2 * generator.normal(size=levels)[shop] + noise
    return pd.DataFrame({"shop_id": shop, "x": x, "y": y})


def held_out(model):
    return model.summary().to_dict()["held_out"]


@pytest.mark.parametrize(
    "options", [{}, {"absorb": "shop_id"}, {"alpha": 1e-3}, {"memory": "100kB"}]
)
def test_new_levels_keep_all_of_their_own_variance(options, tmp_path):
    frame = shops()
    frame.assign(padding="x" * 99).to_csv(path := tmp_path / "t.csv", index=False)
    known = held_out(sw.fit(path, "y", ignore="padding", **options))
    assert (known["scope"], known["new_levels_of"]) == ("known levels", ["shop_id"])
    assert known["rmse"] < 1.2
    assert known["new_levels"]["rmse"] == pytest.approx(np.std(frame.y - frame.x), rel=0.01)


def test_the_summary_the_report_and_the_file_have_them(tmp_path):
    frame = shops(30, 40)
    model = sw.fit(frame.assign(y=frame.y > 0), "y", folds=3)
    new = held_out(model)["new_levels"]
    assert new["log_loss"] > 1.3 * held_out(model)["log_loss"]
    model.save(tmp_path / "m.json")
    model.report(tmp_path / "r.html")
    texts = str(sw.load(tmp_path / "m.json").summary()), (tmp_path / "r.html").read_text("utf-8")
    for text in texts:
        assert f"For new levels of shop_id, the log loss is about {new['log_loss']:.3g}," in text


def test_there_are_none_for_few_levels_or_where_groups_are_held_out():
    assert "new_levels" not in held_out(sw.fit(shops(), "y", groups="shop_id", absorb="shop_id"))
    assert held_out(sw.fit(shops(5), "y")).keys().isdisjoint({"scope", "new_levels"})
