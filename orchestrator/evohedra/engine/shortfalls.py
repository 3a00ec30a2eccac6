"""Says where the best predicted recipe falls short."""

from collections.abc import Sequence

from evohedra.engine.predictions import Predictions
from evohedra_schemas import wording
from evohedra_schemas.objectives import Objective


def warning(
    objectives: Sequence[Objective],
    predicted: Predictions,
    is_hopeless: bool,
    untested: Sequence[str],
) -> str | None:
    """What to say of the best point, if it falls short or not all of it can be predicted."""
    sentences = ["So far the model predicts no better than the results' mean."] * is_hopeless
    if missed := shortfalls(objectives, predicted):
        sentences.append(
            "No point is predicted to meet the limits. "
            f"This one comes closest, but {' and '.join(missed)}."
        )
    sentences += [
        f"{one.name} has not been measured yet, and played no part in the choice."
        for one in objectives
        if one.is_wanted and one.name not in predicted
    ]
    return " ".join([*sentences, *untested]) or None


def shortfalls(objectives: Sequence[Objective], predicted: Predictions) -> list[str]:
    """A clause on each limit that the prediction misses."""
    found = []
    for objective in objectives:
        prediction = predicted.get(objective.name)
        if prediction and not objective.accepts(prediction.mean):
            too_low = objective.min is not None and prediction.mean < objective.min
            side, limit = ("below", objective.min) if too_low else ("above", objective.max)
            expected = (
                objective.text(prediction.mean)
                if objective.levels
                else wording.figure(prediction.mean)
            )
            found.append(
                f"its {objective.name} is predicted to be {expected}, "
                f"{side} the limit of {objective.text(limit or 0)}"
            )
    return found
