"""Stands in for a process chemist's day: process.py PLATE.csv RESULTS.csv

Its numbers are invented. Each day has an offset of its own, as from a fresh calibration.
"""

import csv
import math
import random
import sys
from pathlib import Path

# The highest yield of each amine, and the temperature at which it gives that.
AMINES = {
    "benzylamine": (98, 45),
    "morpholine": (90, 68),
    "aniline": (84, 75),
    "tert-butylamine": (80, 72),
}
BASES = {"DIPEA": 0.8, "lutidine": 1.0, "NMM": 0.7}
OFFSETS = [0, 9, -9, 7, -6, 3]


def measure(row, offset):
    humidity = random.randint(35, 60)
    error = offset + random.gauss(0, 1)
    if row["control"] == "blank":
        return {"humidity (%)": humidity, "yield (%)": round(error, 1)}
    top, best_temperature = AMINES[row["amine"]]
    temperature, equivalents = float(row["temperature (°C)"]), float(row["equivalents"])
    heat = math.exp(-(((temperature - best_temperature) / 55) ** 2))
    amount = top * BASES[row["base"]] * heat * (1 - math.exp(-2.4 * equivalents))
    haze = equivalents + (temperature - 60) / 50
    return {
        "humidity (%)": humidity,
        "yield (%)": round(amount - (humidity - 45) / 5 + error, 1),
        "appearance": "clear" if haze < 1.6 else "Hazy" if haze < 2.3 else "precipitate",
    }


with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
    rows = list(csv.DictReader(file))
day = int(rows[0]["id"].split("-g")[-1].split("-")[0]) if "-g" in rows[0]["id"] else 0
random.seed(day)
with Path(sys.argv[2]).open("w", encoding="utf-8", newline="") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(row | measure(row, OFFSETS[day % len(OFFSETS)]) for row in rows)
