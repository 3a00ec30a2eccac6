"""Stands in for a coatings laboratory. Its numbers are invented."""

import math


def measure(point):
    hardener_share = point["hardener"] / (point["resin"] + point["hardener"])
    cure = 1 - math.exp(-(point["cure_T"] - 50) / 45)
    film = math.exp(-(((hardener_share - 0.27) / 0.15) ** 2))
    haze = 0.004 * point["silica"] * point["pigments"] + 0.1 * point["talc"]
    viscosity = 900 * math.exp(0.04 * point["pigments"] - 0.06 * point["solvent"])
    return {
        "hardness": round(90 * cure * film + 1.5 * point["silica"], 1),
        "hardness sd": 1.0,
        "viscosity": round(viscosity),
        "haze": round(haze, 2) if haze >= 0.1 else "<0.1",
        "instrument": "pendulum 2",
    }
