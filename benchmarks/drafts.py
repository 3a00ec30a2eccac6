"""How often a draft gives a column its right role, or asks.

python benchmarks/drafts.py [--seeds 5] [--show]
"""

import argparse
import sys
from pathlib import Path

import common  # noqa: F401

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from made_tables import kept_aside, tuning_1, tuning_2, tuning_3
from made_tables.marking import marked


def measure(tables, seeds, names_goal, show):
    found = {(make, seed): marked(make, seed, names_goal) for make in tables for seed in seeds}
    for (make, seed), one in found.items() if show else ():
        print(
            f"  {make.__name__} {seed}: wrong {one.wrong}, asked {one.asked}, set {one.prescribed}"
        )
    marks = found.values()
    columns = sum(len(one.draft.guesses) for one in marks)
    print(
        f"  {1 - sum(len(one.wrong) for one in marks) / columns:.1%} of {columns} columns right or "
        f"asked about, {sum(len(one.asked) for one in marks) / len(marks):.2f} questions a table, "
        f"{sum(bool(one.prescribed) for one in marks)} of {len(marks)} drafts set a result or an "
        "identifier"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--show", action="store_true", help="list the columns of each table")
    options = parser.parse_args()
    sets = {
        "for tuning": tuning_1.TABLES + tuning_2.TABLES + tuning_3.TABLES,
        "kept aside": kept_aside.TABLES,
    }
    for name, tables in sets.items():
        for names_goal in (True, False):
            how = "with" if names_goal else "without"
            print(f"{len(tables)} tables {name}, {how} the goal named:")
            measure(tables, range(options.seeds), names_goal, options.show)
