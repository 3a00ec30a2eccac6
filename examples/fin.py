"""The heat that a cooling fin sheds for its weight, on a coarse mesh or a fine one."""

import numpy as np

CELLS = {"coarse": 3, "fine": 200}
CONDUCTIVITY = {"aluminium": 200, "copper": 390}  # W / (m K)
DENSITY = {"aluminium": 2700, "copper": 8900}  # kg / m3
CONVECTION = 40  # W / (m2 K)
BASE_MASS = 0.05  # kg for each metre of width


def simulate(point):
    """Solves the fin equation by finite volumes, with the base 1 K above the air."""
    cells = CELLS[point["fidelity"]]
    length = point["length"] / 1000
    thickness = point["thickness"] / 1000
    conduction = CONDUCTIVITY[point["metal"]] * thickness * cells / length
    loss = 2 * CONVECTION * length / cells

    matrix = (2 * conduction + loss) * np.eye(cells)
    matrix -= conduction * (np.eye(cells, k=1) + np.eye(cells, k=-1))
    matrix[0, 0] += conduction
    matrix[-1, -1] -= conduction
    temperatures = np.linalg.solve(matrix, 2 * conduction * np.eye(cells)[0])
    mass = BASE_MASS + DENSITY[point["metal"]] * length * thickness
    return {"heat per kg": loss * temperatures.sum() / mass}
