"""A command evaluator that looks a catalyst up in a measured table: lookup.py TABLE.csv"""

import csv
import json
import sys
from pathlib import Path

point = json.load(sys.stdin)
with Path(sys.argv[1]).open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
matching = [
    row
    for row in rows
    if all(abs(float(row[name]) - amount) < 0.01 for name, amount in point.items())
]
print(json.dumps({"y": -1000 * max(float(row["overpotential"]) for row in matching or rows)}))
