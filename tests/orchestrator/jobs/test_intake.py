"""What the answer to a result says."""

import pandas
import pytest

from evohedra import InputError, Outcome
from helpers import NO_MODEL, number, read_csv, spec, start, write_csv

Y = {"name": "y", "goal": "maximize"}
WITH_HUMIDITY = [number("a"), number("humidity", 0, 100, role="measured")]


def tell_first_row(campaign, **cells):
    campaign.write_plate("plate.csv", force=True)
    write_csv("plate.csv", [read_csv("plate.csv")[0] | cells])
    return campaign.tell_plate("plate.csv")


@pytest.mark.parametrize(
    ("cells", "remedy"),
    [
        ({"y": "3", "gels": "failed"}, "Write no or yes"),
        ({"y": "Unmakeable", "gels": "no"}, "Write a number"),
    ],
)
def test_a_word_for_the_whole_experiment_is_explained_beside_a_result(cells, remedy):
    objectives = [Y, {"name": "gels", "levels": ["no", "yes"]}]
    with start(spec(objectives=objectives, **NO_MODEL)) as campaign:
        with pytest.raises(InputError, match=f"the whole experiment gave no result.*{remedy}"):
            tell_first_row(campaign, **cells)
        assert len(tell_first_row(campaign, gels="failed").failed) == 1


def test_a_level_that_is_called_failed_is_a_result():
    objectives = [Y, {"name": "seal", "levels": ["failed", "held"]}]
    with start(spec(objectives=objectives, **NO_MODEL)) as campaign:
        (id,) = tell_first_row(campaign, y="3", seal="failed").measured
        assert campaign.revisions(id)[-1].grades == {"seal": "failed"}


def test_a_measured_variable_outside_its_bounds_is_stored_with_a_warning():
    with start(spec(WITH_HUMIDITY, **NO_MODEL)) as campaign:
        a, b, c, d = (job.id for job in campaign.ask())
        told = {a: {"y": 1, "humidity": 450}, b: {"y": 1, "humidity": 100}}
        (warning,) = campaign.tell(told).warnings
        assert f"humidity is outside its bounds of 0 to 100: 450 in {a}." in warning
        assert campaign.revisions(a)[-1].point["humidity"] == 450
        assert campaign.tell(told).warnings == ()
        assert f"-2 in {c}" in tell_first_row(campaign, y="1", humidity="-2").warnings[0]
        assert f"101 in {d}" in campaign.tell(Outcome(id=d, point={"humidity": 101})).warnings[0]
        old = pandas.DataFrame({"a": [0.5], "humidity": [500], "y": [1]})
        assert "0 to 100: 500 in " in campaign.import_results(old).warnings[0]


@pytest.mark.parametrize("correct", [False, True])
def test_a_result_that_comes_after_the_others_of_its_row_is_no_correction(correct):
    with start(spec(objectives=[Y, {"name": "ee", "min": 0}], **NO_MODEL)) as campaign:
        id = campaign.ask()[0].id
        campaign.tell(Outcome(id=id, values={"y": 1}, point={"a": 0.123}))
        later = campaign.tell({id: {"ee": 80}}, correct=correct)
        assert (later.measured, later.corrected, later.dosed_differently) == ((id,), (), ())
        assert campaign.revisions(id)[-1].values == {"y": 1, "ee": 80}
        assert campaign.tell({id: {"ee": 81}}, correct=True).corrected == (id,)
        assert campaign.tell(Outcome(id=id, retract=("ee",)), correct=True).corrected == (id,)
