"""The comments of a drafted problem file, and the template for when there is no table."""

from evohedra_schemas.drafts import Draft, Guess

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


_MEANWHILE = {
    "variable": "it is varied",
    "result": "it is only recorded",
    "descriptor": "it describes a label",
    "ignore": "it is left out",
}
NO_GOAL = 'No result has a goal yet. Give one goal = "maximize" or goal = "minimize".'


def question(guess: Guess) -> str:
    """With a few of the column's values."""
    return f"{guess.column} has {'; '.join(guess.examples)}. {guess.question}"


def questions(draft: Draft) -> list[str]:
    """Each with what stands until it is answered."""
    asked = [guess for guess in draft.guesses if guess.question]
    return [f"{question(guess)} For now {_MEANWHILE[guess.role]}." for guess in asked] + [
        f"A rule forbids what is missing, since {reason}. Remove it if that can be made."
        for reason in draft.rules
    ]


def comments(draft: Draft, table: str) -> dict[str, list[str]]:
    """By the name of what they stand above. Those for the top are under the empty name."""
    top = [
        f"Drafted from {draft.rows:,} rows of {table}. Check each guess: bounds and steps are "
        "only those that the table shows, and it says little of which recipes cannot be made.",
        *(f"Note: {note}." for note in draft.notes),
        *(f"Please check: {line}" for line in questions(draft)),
    ]
    found = {"": top, "[search]": ["Give the number of experiments that you do at once."]}
    for guess in draft.guesses:
        if guess.role == "ignore":
            top.append(f"Left out: {guess.column}, since {guess.reason}.")
        elif name := guess.variable or (guess.role == "result" and guess.objective):
            found[name] = [f"{guess.reason[0].upper()}{guess.reason[1:]}."]
    if draft.rules:
        found["[constraints]"] = ["The table never pairs these labels."]
    objectives = draft.problem["objectives"]
    if not any("goal" in objective for objective in objectives):
        found.setdefault(objectives[0]["name"], []).append(NO_GOAL)
    for objective in objectives:
        if "range" in objective:
            note = "It is a percentage, so a result outside its range is refused as a slip."
            found.setdefault(objective["name"], []).append(note)
    return found
