"""The comments of a drafted problem file, and the template for when there is no table."""

from evohedra_schemas.drafts import Draft

TEMPLATE = """\
# Change the names and numbers to yours, and remove what you do not need.
# Then `evohedra check FILE` shows recipes that it allows, and `evohedra create FILE` starts it.
name = "my-campaign"

# What you measure. The goal is "maximize" or "minimize".
[[objectives]]
name = "yield (%)"
goal = "maximize"

# A number. The step is the smallest change that you can set.
[[variables]]
name = "temperature"
type = "continuous"
bounds = [20, 120]
step = 5

# A choice among labels.
[[variables]]
name = "solvent"
type = "categorical"
values = ["water", "ethanol", "toluene"]

# Amounts that sum to a total, with one or two of them in a recipe.
[[variables]]
name = "metals"
type = "mixture"
components = ["Pt", "Pd", "Ni"]
total = 100
active = [1, 2]
step = 1

# A rule that every recipe obeys.
[[constraints]]
type = "formula"
formula = "Pt + Pd"
max = 60

# How many experiments you do at once.
[search]
batch = 8
"""


def comments(draft: Draft, table: str) -> dict[str, list[str]]:
    """By the name of what they stand above. Those for the top are under the empty name."""
    top = [
        f"Drafted from {draft.rows:,} rows of {table}. Check each guess: bounds and steps are "
        "only those that the table shows, and nothing in it says which recipes cannot be made.",
        *(f"Note: {note}." for note in draft.notes),
    ]
    found = {"": top, "[search]": ["Give the number of experiments that you do at once."]}
    for guess in draft.guesses:
        reason = f"{guess.reason[0].upper()}{guess.reason[1:]}."
        if guess.role == "ignore":
            top.append(f"Left out: {guess.column}, since {guess.reason}.")
        elif guess.variable:
            found[guess.variable] = [reason]
        elif guess.is_question and guess.role == "result":
            question = (
                "Is this a result? As it stands, it is only recorded. If you set it yourself,"
            )
            found[guess.column] = [f"{question} draft again with --variable. {reason}"]
        elif guess.is_question:
            found[guess.column] = [
                f"Is this what you want to improve, and is more better? {reason}"
            ]
    for objective in draft.problem["objectives"]:
        if "range" in objective:
            note = "It is a percentage, so a result outside its range is refused as a slip."
            found.setdefault(objective["name"], []).append(note)
    return found
