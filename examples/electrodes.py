"""Writes a table of invented experiments: electrodes.py TABLE.csv

The overpotential depends on Fe and Ce, and not on the electrode's age.
"""

import csv
import random
import sys
from pathlib import Path

rng = random.Random(0)
with Path(sys.argv[1]).open("w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["Fe", "Ce", "age", "overpotential"])
    for _ in range(120):
        fe, ce, age = (round(rng.random(), 3) for _ in range(3))
        writer.writerow([fe, ce, age, round(420 - 90 * fe + 40 * ce, 1)])
