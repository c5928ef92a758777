"""Text is read in its own encoding, or refused with the option that names it."""

import pytest
from numpy.testing import assert_allclose
from routes import by_every_route, cells, in_parts, whole
from support import notes

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the target away")
ROWS = "".join(f"{n},{n / 2}\n" for n in range(80))


def table_of(name, labels):
    return f"{name},y\n" + "".join(f"{x},{at}.25\n" for at, x in enumerate(labels.split())) * 40


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        ("서울특별시 부산광역시 대구광역시 대전광역시 똠 햏", "cp949"),
        *(
            (labels, "cp1252")
            for labels in ("Köln Bonn", "sí no", "£a €b", "ÉTÉ hiver", "°C µg", "Women\u2019s x")
        ),
        *((labels, "utf-8") for labels in ("é a", "5° ±", "남 여", "№ ㎡")),
        ("남 é", "utf-16"),
        ("남 é", "utf-8-sig"),
    ],
)
def test_short_labels_are_decoded(labels, encoding, saved):
    wanted = labels.split() * 40
    text = "# note\ng,y\n" + "".join(f"{label},1.25\n" for label in wanted)
    assert cells(by_every_route(saved(text.encode(encoding))))["g"] == wanted


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("°C", "25°C", "µg", "it\u2019s", "“a”", "café")),
        ("합격", "cp949"),
    ],
)
def test_the_only_accent_may_end_the_header(name, encoding, saved):
    for first in ("x", "xx"):
        text = f"{first},{name}\n{ROWS}"
        assert list(whole(saved(text.encode(encoding))).columns) == [first, name]


@pytest.mark.parametrize("encoding", ["utf-8", "cp949", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_the_sample_may_end_inside_a_character(encoding, shift, saved, monkeypatch):
    monkeypatch.setattr("slopewise.data.reading.formats.detection.BLOCK", 1000 + shift)
    text = "g,y\n" + "서울특별시강남구,1\n" * 200
    assert set(cells(whole(saved(text.encode(encoding))))["g"]) == {"서울특별시강남구"}


@pytest.mark.parametrize(
    ("name", "labels", "encoding"),
    [
        ("город", "Москва Казань Омск", "cp1251"),
        ("πόλη", "Αθήνα Πάτρα Βόλος", "cp1253"),
        ("地域", "東京都です 大阪府です", "cp932"),
        ("g", "남 여", "cp949"),
        ("g", "예 아니오", "cp949"),
        ("g", "상 중 하", "cp949"),
        ("g", "합격 불합격", "cp949"),
    ],
)
def test_other_scripts_and_scant_evidence_need_the_option(name, labels, encoding, saved):
    path = saved(table_of(name, labels).encode(encoding))
    for read in (whole, in_parts):
        with pytest.raises(sw.InputError, match="--encoding"):
            read(path)
    assert cells(by_every_route(path, encoding=encoding))[name] == labels.split() * 40


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_fit_states_the_encoding(encoding, saved):
    model = sw.fit(saved(table_of("city", "Köln Zürich").encode(encoding)), folds=0)
    assert f": {encoding};" in notes(model, "reading")


@pytest.mark.parametrize("later", ["koi8-r", "utf-8", "utf-8-sig", "utf-16"])
def test_a_model_remembers_a_given_encoding_for_all_but_unicode(later, saved, tmp_path):
    text = table_of("город", "Москва Казань Омск")
    sw.fit(saved(text.encode("koi8-r")), encoding="koi8_r", folds=0).save(tmp_path / "m.json")
    path = saved("\n".join(["город", "Омск"]).encode(later), "later.csv")
    assert_allclose(sw.load(tmp_path / "m.json").predict(path), [2.25])
