"""What the evidence says of one column."""

from typing import NamedTuple

from evohedra_schemas.drafts import ColumnRole


class Verdict(NamedTuple):
    role: ColumnRole
    reason: str
    question: str | None = None
    """What to ask, if the table cannot settle it. The role then stands until that is answered."""


def left_out(reason: str, is_sure: bool = True) -> Verdict:
    return Verdict("ignore", reason, None if is_sure else IS_IT_SET)


IS_IT_SET = "Do you set it, or does it only name or count things?"
IS_IT_MEASURED = "Do you set it, or measure it?"
DOES_IT_FOLLOW = "Can you set it by itself?"
IS_IT_CHOSEN = "Do you choose among these, or do they only name recipes?"
IS_EMPTY_NONE = "Do you set it, with an empty cell where you used none?"
WHICH_WAY = "Is this what you want to improve, and should it be high or low?"
