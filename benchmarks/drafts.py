"""How often a draft gives a column its right role, or asks.

python benchmarks/drafts.py [--seeds 5]
"""

import argparse
import sys
from pathlib import Path

import common  # noqa: F401

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from made_tables import kept_aside, tuning_1, tuning_2, tuning_3
from made_tables.marking import marked

SETS = {
    "for tuning": tuning_1.TABLES + tuning_2.TABLES + tuning_3.TABLES,
    "kept aside": kept_aside.TABLES,
}


def share(marks, what):
    return f"{sum(bool(getattr(one, what)) for one in marks) / len(marks):.0%}"


def measure(tables, seeds):
    def all_marks(**options):
        return [marked(make, seed, **options) for make in tables for seed in seeds]

    named, unnamed, answered = all_marks(), all_marks(names_goal=False), all_marks(answers=True)
    for title, marks in (("goal named", named), ("no goal named", unnamed)):
        columns = sum(len(one.draft.guesses) for one in marks)
        right = 1 - sum(len(one.wrong) for one in marks) / columns
        questions = sum(len(one.asked) for one in marks) / len(marks)
        print(f"  {title}: {right:.1%} right or asked about, {questions:.2f} questions a table")
    for title, marks in (("unanswered", named), ("answered", answered)):
        print(
            f"  questions {title}: {share(marks, 'prescribed')} set a result or an identifier, "
            f"{share(marks, 'lost')} lack a setting"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for name, tables in SETS.items():
        print(f"{len(tables)} tables {name}")
        measure(tables, range(options.seeds))
