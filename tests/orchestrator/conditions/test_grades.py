"""Results that are yes or no, or one of a few levels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evohedra import InputError
from evohedra.operations import telling
from evohedra_schemas import grades
from helpers import NO_MODEL, drive, flat, read_csv, spec, start, write_csv

LOOKS = ["clear", "hazy", "precipitate"]
LIMITED = [{"name": "y", "goal": "maximize"}, {"name": "look", "levels": LOOKS, "max": "hazy"}]
YES_OR_NO = [{"name": "gels", "levels": ["no", "yes"], "goal": "maximize"}]


def measure(point):
    return {"y": point["a"] + point["b"] / 10, "look": LOOKS[np.digitize(point["a"], [0.3, 0.6])]}


@pytest.mark.slow
def test_a_grade_is_a_limit_and_is_predicted_as_chances():
    with start(spec(objectives=LIMITED, batch=8, budget=32)) as campaign:
        drive(campaign, measure)
        assert campaign.best().grades == {"look": "hazy"}
        assert 0.45 < campaign.best_predicted().point["a"] < 0.6
        for a, level in ((0.05, "clear"), (0.45, "hazy"), (0.9, "precipitate")):
            chances = campaign.predict({"a": a, "b": 0.8})[0].predicted["look"].levels
            assert max(chances, key=chances.get) == level
            assert sum(chances.values()) == pytest.approx(1, abs=0.01)


@pytest.mark.slow
def test_yes_or_no_is_a_goal():
    def gels(point):
        return bool(np.hypot(point["a"] - 0.3, point["b"] - 0.6) < 0.25)

    with start(spec(objectives=YES_OR_NO, batch=8, budget=32)) as campaign:
        points = flat(drive(campaign, gels))
        best = campaign.best_predicted()
    assert sum(map(gels, points[8:])) > 0.3 * 24  # By chance it is a fifth.
    assert gels(best.point) and best.predicted["gels"].levels["yes"] > 0.8


def test_a_plate_takes_the_words_that_people_type_and_an_export_gives_them_back():
    typed = ["Yes", " NO ", "y", "FALSE", "1.0", "0"]
    with start(spec(objectives=YES_OR_NO, batch=6, **NO_MODEL)) as campaign:
        campaign.write_plate("plate.csv")
        rows = [row | {"gels": one} for row, one in zip(read_csv("plate.csv"), typed, strict=True)]
        write_csv("plate.csv", [*rows[:-1], rows[-1] | {"gels": "maybe"}])
        with pytest.raises(InputError, match="'maybe' is not one of its levels: no or yes"):
            campaign.tell_plate("plate.csv")
        assert campaign.status().evaluated == 0
        write_csv("plate.csv", rows)
        campaign.tell_plate("plate.csv")
        campaign.export("all.csv")
    assert [row["gels"] for row in read_csv("all.csv")] == ["yes", "no"] * 3
    with start(spec(objectives=YES_OR_NO, **NO_MODEL)) as second:
        second.import_results("all.csv")
        assert [row["gels"] for row in second.rows()] == ["yes", "no"] * 3


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"y": 1, "look": "hazzy"}, "Did you mean 'hazy'"),
        ({"y": 1, "look": 1}, "'1' is not one of its levels"),
        ({"y": "clear", "look": "clear"}, "expected a number"),
    ],
)
def test_an_unknown_grade_is_refused_with_all_that_came_with_it(told, message):
    with start(spec(objectives=LIMITED, **NO_MODEL)) as campaign:
        first, second, *_ = campaign.ask()
        with pytest.raises(InputError, match=message):
            campaign.tell({first.id: measure(first.point), second.id: told})
        assert campaign.status().evaluated == 0


def test_failed_beside_the_level_fail_is_refused_unless_the_whole_row_says_so():
    peel = {"name": "peel", "levels": ["fail", "pass"], "min": "pass"}
    with start(spec(objectives=[LIMITED[0], peel], **NO_MODEL)) as campaign:
        plate = campaign.ask().to_frame()
        for y in (None, 1):
            with pytest.raises(InputError, match="could be the grade fail"):
                campaign.tell(plate.assign(y=y, peel="Failed"))
        told = plate.assign(y=["failed", "failed", 1, 2], peel=["failed", None, "fail", "passed"])
        receipt = campaign.tell(told)
        assert (len(receipt.failed), len(receipt.measured)) == (2, 2)
        job, repository = receipt.measured[0], campaign.repository
        with pytest.raises(InputError, match="could be the grade fail"):
            telling.tell_typed(repository, job, {"peel": "failed"})
        telling.tell_typed(repository, job, {"y": "failed"})
        assert {row["id"]: row["status"] for row in campaign.rows()}[job] == "retracted"


def test_the_levels_of_stored_results_cannot_be_reordered():
    with start(spec(objectives=LIMITED, **NO_MODEL)) as campaign:
        drive(campaign, measure, 1)
        with pytest.raises(InputError, match="levels"):
            campaign.update(spec(objectives=[LIMITED[0], LIMITED[1] | {"levels": LOOKS[::-1]}]))


@given(st.lists(st.text("abcXYZ123", min_size=1), min_size=2, unique_by=str.casefold), st.data())
def test_every_level_is_read_as_itself_in_any_letter_case(levels, data):
    place = data.draw(st.integers(0, len(levels) - 1))
    assert grades.place_of(levels, f" {levels[place].swapcase()} ") == place
    assert grades.level_at(levels, place + data.draw(st.floats(-0.49, 0.49))) == levels[place]
