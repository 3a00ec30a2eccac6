"""A stand-in for a slow simulation of the catalyst in hcn.toml. Its chemistry is invented.

As a command it reads one point as JSON and prints its result; `measure` is the same as a function.
"""

import json
import math
import sys

SUPPORTS = {"Al2O3": 1.0, "SiO2": 0.85, "None": 0.5}


def measure(point):
    metals = 0.6 * math.sqrt(point["Pt"]) + 0.3 * math.sqrt(point["Ir"]) + 0.1 * point["Ni"]
    metals += 0.9 * math.sqrt(point["Pt"] * point["Re"]) - 0.5 * point["Au"]
    heat = math.exp(-(((point["temperature"] - 790) / 140) ** 2))
    return {"Yield (%)": round(max(0, 85 * SUPPORTS[point["support"]] * metals * heat), 2)}


if __name__ == "__main__":
    print(json.dumps(measure(json.load(sys.stdin))))
