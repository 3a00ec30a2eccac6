"""Stands in for a day at the bench: chemist.py PLATE.xlsx RESULTS.csv

It fills in a plate of week.toml with invented results and a few mishaps, and saves it as a
European spreadsheet would: with a title, semicolons and decimal commas.
"""

import math
import sys
from pathlib import Path

import openpyxl


def measure(row):
    pt, ir, ni = (row.get(metal, 0) / 100 for metal in ("Pt", "Ir", "Ni"))
    activity = 0.55 * math.sqrt(pt) + 0.3 * math.sqrt(ir) + 0.3 * math.sqrt(pt * ni)
    heat = math.exp(-(((row["temperature"] - 790) / 170) ** 2))
    support = 1 if row["support"] == "Al2O3" else 0.8
    return round(90 * activity * heat * support, 1), round(97 - 22 * pt - 5 * ir, 1)


header, *cells = openpyxl.load_workbook(sys.argv[1]).active.values
rows = [dict(zip(header, row, strict=True)) for row in cells]
for number, row in enumerate(rows):
    if number == 4:
        row[max(("Pt", "Ni", "Co"), key=row.get)] += 2.5
    mishap = {2: "failed", 7: "unmakeable"}.get(number)
    row["Yield (%)"], row["Selectivity (%)"] = (mishap, "") if mishap else measure(row)

lines = [["Results of the day"], header, *(row.values() for row in rows)]
text = "\n".join(";".join(str(cell).replace(".", ",") for cell in line) for line in lines)
Path(sys.argv[2]).write_text(text + "\n", encoding="utf-8")
