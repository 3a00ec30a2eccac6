"""More tables that the drafts' evidence was weighed on."""

import itertools
import math
import random
import statistics
from datetime import date, datetime, timedelta

from made_tables.base import MadeTable


def _peak(value, best, width):
    return math.exp(-(((value - best) / width) ** 2))


def _logistic(value):
    return 1 / (1 + math.exp(-value))


def _scatter(rng, value, relative_sd):
    return value * rng.lognormvariate(0, relative_sd)


def _sometimes_empty(rng, value, chance):
    return "" if rng.random() < chance else value


def spray_dried_juice(rng: random.Random) -> MadeTable:
    """A Minitab worksheet of a blocked central composite design in food drying."""
    kinds = {
        "StdOrder": "identifier",
        "RunOrder": "identifier",
        "PtType": "identifier",
        "Blocks": "identifier",
        "Inlet T": "setting",
        "MD %": "setting",
        "Feed": "setting",
        "Outlet T": "result",
        "Powder recovery": "result",
        "MC": "result",
        "aw": "result",
        "a*": "result",
    }
    axial = 1.633
    cube = [(1, 1, point) for point in itertools.product((-1, 1), repeat=3)]
    star = [
        (-1, 2, tuple(sign * axial if factor == axis else 0 for factor in range(3)))
        for axis in range(3)
        for sign in (-1, 1)
    ]
    design = cube + [(0, 1, (0, 0, 0))] * 4 + star + [(0, 2, (0, 0, 0))] * 2
    standard_orders = rng.sample(range(1, 13), 12) + rng.sample(range(13, 21), 8)
    rows = []
    for run, standard in enumerate(standard_orders, 1):
        point_type, block, (inlet, carrier, feed) = design[standard - 1]
        recovery = 61 + 3 * inlet + 6 * carrier - 4 * feed - 3 * inlet**2 - 2 * carrier**2
        moisture = 4.2 - 0.7 * inlet - 0.2 * carrier + 0.5 * feed + rng.gauss(0, 0.15)
        rows.append([
            standard, run, point_type, block,
            round(160 + 15 * inlet, 3), round(20 + 5 * carrier, 3), round(8 + 2 * feed, 3),
            round(82 + 7 * inlet - 4 * feed + rng.gauss(0, 1)),
            round(recovery + rng.gauss(0, 1.5), 2),
            round(moisture, 2),
            round(0.08 + 0.04 * moisture + rng.gauss(0, 0.01), 3),
            round(24 - 2.5 * carrier - inlet + rng.gauss(0, 0.6), 2),
        ])  # fmt: skip
    return MadeTable("Powder recovery", kinds, rows)


def amide_coupling_plates(rng: random.Random) -> MadeTable:
    """A high-throughput reaction screen, exported with reagent records and UPLC peak areas."""
    kinds = {
        "ELN": "identifier",
        "Plate": "identifier",
        "Row": "identifier",
        "Col": "identifier",
        "Activator": "setting",
        "Activator_MW": "follows",
        "Base": "setting",
        "Base_SMILES": "follows",
        "Base_eq": "setting",
        "Solvent": "setting",
        "Solvent_CAS": "identifier",
        "Scale_umol": "identifier",
        "Area_SM": "result",
        "Area_Prod": "result",
        "Area_IS": "result",
        "Prod/IS": "result",
        "Prod_RT_min": "result",
        "AY": "result",
    }
    activators = {
        "HATU": 380.23,
        "PyBOP": 520.39,
        "CDI": 162.15,
        "DIC": 126.20,
        "T3P": 318.18,
        "TCFH": 280.58,
    }
    bases = {
        "DIPEA": "CCN(C(C)C)C(C)C",
        "NMM": "CN1CCOCC1",
        "NMI": "Cn1ccnc1",
        "2,6-lutidine": "Cc1cccc(C)n1",
    }
    solvents = {"DMF": "68-12-2", "MeCN": "75-05-8", "EtOAc": "141-78-6", "THF": "109-99-9"}
    effects = {name: rng.gauss(0, 0.9) for name in [*activators, *bases, *solvents]}
    rows = []
    wells = itertools.product((2.0, 3.5), bases, activators, solvents)
    for index, (equivalents, base, activator, solvent) in enumerate(wells):
        reactivity = effects[activator] + effects[base] + effects[solvent] + 0.3 * equivalents
        converted = _logistic(reactivity - 1.5 + rng.gauss(0, 0.5))
        standard = round(_scatter(rng, 210_000, 0.06))
        product = round(standard * 1.7 * converted) if converted > 0.06 else 0
        rows.append([
            "NB0417-062", f"P{index // 96 + 1}", "ABCDEFGH"[index % 96 // 12], index % 12 + 1,
            activator, activators[activator], base, bases[base], equivalents,
            solvent, solvents[solvent], 10,
            round(_scatter(rng, standard * 1.2 * (1 - converted), 0.15)), product, standard,
            round(product / standard, 4),
            round(rng.gauss(1.24, 0.006), 2) if product else "",
            round(100 * product / standard / 1.8, 1),
        ])  # fmt: skip
    return MadeTable("AY", kinds, rows)


def quantum_dot_campaign(rng: random.Random) -> MadeTable:
    """An Ax trial log from a self-driving flow reactor, with results ahead of the parameters."""
    kinds = {
        "Unnamed: 0": "identifier",
        "trial_index": "identifier",
        "arm_name": "identifier",
        "trial_status": "identifier",
        "generation_method": "identifier",
        "fwhm": "result",
        "peak_nm": "result",
        "plqy": "result",
        "q_cs": "setting",
        "q_pb": "setting",
        "q_oam": "setting",
        "q_ode": "setting",
        "t_block": "setting",
        "q_sum": "follows",
        "tau": "follows",
        "finished": "identifier",
    }
    bounds = [(20, 200), (20, 200), (5, 80), (50, 400), (90, 180)]
    best_point, best_plqy = None, 0
    clock = datetime(2023, 5, 9, 8, 40)
    rows = []
    for trial in range(84):
        exploring = trial < 16
        if exploring:
            point = [rng.uniform(low, high) for low, high in bounds]
        else:
            point = [
                min(high, max(low, rng.gauss(centre, 0.17 * (high - low))))
                for centre, (low, high) in zip(best_point, bounds, strict=True)
            ]
        caesium, lead, amine, diluent, temperature = point
        total_flow = caesium + lead + amine + diluent
        residence = 60 * 450 / total_flow
        quality = _peak(math.log(lead / caesium), 0.9, 1.3) * _peak(temperature, 150, 50)
        plqy = _scatter(rng, 0.05 + 0.75 * quality * _peak(amine / total_flow, 0.12, 0.15), 0.05)
        results = [
            _scatter(rng, 32 - 12 * quality, 0.03),
            470 + 0.2 * temperature + 0.08 * residence + rng.gauss(0, 1),
            plqy,
        ]
        clogged = rng.random() < 0.06
        if not clogged and plqy > best_plqy:
            best_point, best_plqy = point, plqy
        clock += timedelta(seconds=round(4 * residence + rng.uniform(200, 320)))
        rows.append([
            trial, trial, f"{trial}_0", "FAILED" if clogged else "COMPLETED",
            "Sobol" if exploring else "BoTorch",
            *([""] * 3 if clogged else results),
            *point, total_flow, residence, clock.isoformat(" "),
        ])  # fmt: skip
    return MadeTable("plqy", kinds, rows)


def methanol_catalyst_literature(rng: random.Random) -> MadeTable:
    """A literature compilation of catalyst tests, grouped by paper, with unreported values."""
    kinds = {
        "No.": "identifier",
        "Active phase": "setting",
        "Loading [wt.%]": "setting",
        "Support": "setting",
        "Promoter": "setting",
        "Promoter loading [wt.%]": "setting",
        "Prep. method": "setting",
        "Calc. T [K]": "setting",
        "SBET [m2 g-1]": "result",
        "H2/CO2 [-]": "setting",
        "GHSV [cm3 h-1 gcat-1]": "setting",
        "P [MPa]": "setting",
        "T [K]": "setting",
        "X_CO2 [%]": "result",
        "S_MeOH [%]": "result",
        "STY [mg h-1 gcat-1]": "result",
        "Year": "identifier",
        "Ref.": "identifier",
    }
    activities = {"Cu": 1.0, "Pd": 0.7, "In2O3": 0.55, "ZnO": 0.3}
    areas = {"ZrO2": 70, "Al2O3": 170, "SiO2": 290, "CeO2": 55, "TiO2": 48}
    rows = []
    for paper in range(1, 47):
        phase, support = rng.choice(list(activities)), rng.choice(list(areas))
        method = rng.choice(["CP", "CP", "IWI", "IWI", "DP", "sol-gel", "FSP"])
        calcination = rng.choice([573, 623, 673, 723, 773, 873])
        feed_ratio = rng.choice([3, 3, 3, 4, 4, 2.8])
        velocity = rng.choice([2400, 3600, 6000, 9000, 12000, 24000, 48000])
        pressure = rng.choice([1, 2, 3, 3, 4, 4.5, 5, 5])
        year = rng.randint(2004, 2023)
        temperatures = range(rng.choice([473, 493, 513]), 594, rng.choice([25, 40, 60]))
        reports_area, reports_calcination = rng.random() < 0.8, rng.random() < 0.9
        for _ in range(rng.randint(1, 4)):
            loading = round(rng.uniform(0.5, 6) if phase == "Pd" else rng.uniform(5, 45), 1)
            promoter = rng.choice(["", "", "", "Ga", "La", "Mg", "Y"])
            promoter_loading = rng.choice([0.5, 1, 2, 3, 5]) if promoter else 0
            area = _scatter(rng, areas[support] * (1 - loading / 120) * 673 / calcination, 0.2)
            activity = activities[phase] * (loading * area) ** 0.25 * (1 + 0.06 * promoter_loading)
            for temperature in temperatures:
                rate = activity * math.exp((temperature - 533) / 45) * pressure / velocity**0.5
                conversion = 30 * (1 - math.exp(-_scatter(rng, 2 * rate, 0.15)))
                selectivity = _logistic((510 - temperature) / 40 + pressure / 4 + rng.gauss(0, 0.3))
                carbon_fed = velocity / (1 + feed_ratio) / 22.4
                rows.append([
                    len(rows) + 1, phase, loading, support, promoter, promoter_loading, method,
                    calcination if reports_calcination else "",
                    round(area, 1) if reports_area else "",
                    feed_ratio, velocity, pressure, temperature,
                    round(conversion, 1), round(100 * selectivity, 1),
                    round(carbon_fed * conversion / 100 * selectivity * 32.04, 1),
                    year, paper,
                ])  # fmt: skip
    return MadeTable("STY [mg h-1 gcat-1]", kinds, rows)


def tablet_mixture_design(rng: random.Random) -> MadeTable:
    """A Design-Expert sheet of a tablet mixture crossed with one process factor."""
    kinds = {
        "Std": "identifier",
        "Run": "identifier",
        "Build Type": "identifier",
        "A:MCC": "setting",
        "B:Mannitol": "setting",
        "C:Crospovidone": "setting",
        "D:Compression force": "setting",
        "Hardness": "result",
        "Friability": "result",
        "DT": "result",
        "Q15": "result",
    }
    design = []
    for build_type in ["Model"] * 14 + ["Lack of Fit"] * 5:
        cellulose = rng.choice([15, 55, round(rng.uniform(15, 55), 4)])
        disintegrant = rng.choice([2, 8, round(rng.uniform(2, 8), 4)])
        force = rng.choice([6, 14, round(rng.uniform(6, 14), 2)])
        design.append((build_type, cellulose, disintegrant, force))
    design += [("Replicate", *point[1:]) for point in rng.sample(design, 5)]
    rows = []
    for run, standard in enumerate(rng.sample(range(1, 25), 24), 1):
        build_type, cellulose, disintegrant, force = design[standard - 1]
        hardness = _scatter(rng, 0.5 + 0.05 * cellulose + 0.3 * force, 0.07)
        disintegration = _scatter(rng, 22 * hardness / disintegrant**0.7, 0.1)
        rows.append([
            standard, run, build_type,
            cellulose, round(78 - cellulose - disintegrant, 4), disintegrant, force,
            round(hardness * 2) / 2,
            round(_scatter(rng, 2.6 / hardness, 0.15), 2),
            round(disintegration),
            round(99 - 0.25 * disintegration + rng.gauss(0, 1.5), 2),
        ])  # fmt: skip
    return MadeTable("DT", kinds, rows)


def wire_edm_orthogonal_array(rng: random.Random) -> MadeTable:
    """A Taguchi L27 table from a machining paper, with repeated readings and their S/N ratio."""
    kinds = {
        "Expt. no": "identifier",
        "Ton": "setting",
        "Toff": "setting",
        "IP": "setting",
        "SV": "setting",
        "WF": "setting",
        "Ra1": "result",
        "Ra2": "result",
        "Ra3": "result",
        "Ra": "result",
        "SNRA1": "result",
        "MRR": "result",
        "Rank": "result",
    }
    rows = []
    for number, (first, second, third) in enumerate(itertools.product(range(3), repeat=3), 1):
        pulse_on, pulse_off, current = 108 + 8 * first, 42 + 8 * second, 120 + 50 * third
        voltage = 20 + 20 * ((first + second + third) % 3)
        wire_feed = 4 + 3 * ((first + 2 * second + third) % 3)
        roughness = 1.6 + 0.5 * first - 0.1 * second + 0.2 * third - 0.006 * voltage
        readings = [round(_scatter(rng, roughness + 0.01 * wire_feed, 0.05), 2) for _ in range(3)]
        removal = (9 + 6 * first + 2 * third) * (50 / pulse_off) * (40 / voltage) ** 0.3
        rows.append([
            number, pulse_on, pulse_off, current, voltage, wire_feed, *readings,
            round(statistics.mean(readings), 3),
            round(-10 * math.log10(statistics.mean(value**2 for value in readings)), 5),
            round(_scatter(rng, removal, 0.06), 3),
        ])  # fmt: skip
    mean_column = list(kinds).index("Ra")
    for rank, row in enumerate(sorted(rows, key=lambda row: row[mean_column]), 1):
        row.append(rank)
    return MadeTable("Ra", kinds, rows)


def printed_tensile_bars(rng: random.Random) -> MadeTable:
    """A tidied machine-learning data set of 3D prints, with only settings and results."""
    kinds = {
        "layer_height": "setting",
        "wall_count": "setting",
        "infill_density": "setting",
        "infill_pattern": "setting",
        "nozzle_temperature": "setting",
        "print_speed": "setting",
        "material": "setting",
        "roughness": "result",
        "tensile_strength": "result",
        "elongation": "result",
    }
    patterns = {"grid": 1.0, "gyroid": 1.1, "lines": 0.9}
    materials = {"pla": (210, 52, 2.2), "petg": (240, 44, 4.0)}
    rows = []
    for _ in range(60):
        layer, walls = rng.choice([0.08, 0.12, 0.16, 0.2, 0.28]), rng.randint(1, 6)
        infill, pattern = rng.randrange(10, 101, 10), rng.choice(list(patterns))
        speed, material = rng.choice([40, 60, 120]), rng.choice(list(materials))
        usual_temperature, bulk_strength, ductility = materials[material]
        overheat = rng.randrange(-15, 16, 5)
        solid = min(1, 0.15 + 0.06 * walls + 0.005 * infill * patterns[pattern])
        bonding = _peak(overheat, 8, 45) * (1.05 - 0.5 * layer - speed / 1500)
        rows.append([
            layer, walls, infill, pattern, usual_temperature + overheat, speed, material,
            round(_scatter(rng, 2 + 65 * layer + speed / 60, 0.12)),
            round(_scatter(rng, bulk_strength * solid * bonding, 0.07)),
            round(_scatter(rng, ductility * bonding, 0.15), 1),
        ])  # fmt: skip
    return MadeTable("tensile_strength", kinds, rows)


def cell_free_buffer_rounds(rng: random.Random) -> MadeTable:
    """An active-learning screen of cell-free expression, one row for each of three wells."""
    kinds = {
        "Day": "identifier",
        "Destination Well": "identifier",
        "cond": "identifier",
        "rep": "identifier",
        "Mg-glut": "setting",
        "K-glut": "setting",
        "AA": "setting",
        "3-PGA": "setting",
        "NTP": "setting",
        "spermidine": "setting",
        "PEG8k": "setting",
        "DNA": "setting",
        "water_nL": "follows",
        "485/528": "result",
        "blank_sub": "result",
        "fold": "result",
    }
    # For each reagent: its levels, its best concentration, and nL of stock for a unit of it.
    reagents = [
        ([2, 4, 6, 8, 12], 7, 50),
        ([20, 50, 80, 140], 90, 5),
        ([0.5, 1.0, 1.5], 1.4, 800),
        ([10, 20, 30, 40], 28, 12.5),
        ([0.5, 1.0, 1.5], 1.2, 150),
        ([0, 0.5, 1], 0.5, 100),
        ([0, 1, 2, 4], 2, 250),
        ([2, 5, 10, 20], 16, 50),
    ]
    rows = []
    for day, slot in itertools.product(range(1, 5), range(36)):
        recipe, expression, water = [], 1.0, 6600
        for levels, best, stock_volume in reagents:
            fitness = {level: _peak(level, best, 0.9 * levels[-1]) for level in levels}
            # Later rounds favour the levels that worked.
            weights = [fitness[level] ** (2 * (day - 1)) for level in levels]
            level = rng.choices(levels, weights)[0]
            recipe.append(level)
            expression *= fitness[level]
            water -= level * stock_volume
        blank = 400 + 17 * day
        for replicate in range(3):
            row, column = divmod(3 * slot + replicate, 18)
            signal = round(_scatter(rng, blank + 38_000 * expression, 0.1))
            rows.append([
                day, f"{'BCDEFG'[row]}{column + 3}", 36 * (day - 1) + slot + 1, replicate + 1,
                *recipe, round(water), signal, signal - blank,
                round((signal - blank) / (11_000 + 350 * day), 6),
            ])  # fmt: skip
    return MadeTable("fold", kinds, rows)


def electrospinning_notebook(rng: random.Random) -> MadeTable:
    """A bench spreadsheet, changed a setting or two at a time, with gaps, ratings and remarks."""
    kinds = {
        "Date": "identifier",
        "Sample": "identifier",
        "who": "identifier",
        "PCL (g)": "setting",
        "solvent (mL)": "setting",
        "w/v %": "follows",
        "CHCl3:DMF": "setting",
        "kV": "setting",
        "mL/h": "setting",
        "TCD": "setting",
        "collector": "setting",
        "rpm": "setting",
        "jet stable?": "result",
        "beads (0-3)": "result",
        "avg dia (nm)": "result",
        "+/-": "result",
        "SEM file": "identifier",
        "Comments": "identifier",
    }
    choices = {
        "polymer": [0.8, 0.9, 1.0, 1.1, 1.2, 1.4],
        "volume": [8, 10, 12],
        "blend": ["9:1", "4:1", "7:3", "1:1"],
        "voltage": [10, 12, 13.5, 15, 17, 18, 20, 22],
        "flow": [0.3, 0.5, 0.8, 1, 1.5, 2],
        "distance": [10, 12, 15, 18, 20],
    }
    thickening = {"9:1": 1.5, "4:1": 1.2, "7:3": 1.0, "1:1": 0.75}
    remarks = ["new bottle", "needle wiped twice", "redo", "left stirring o/n", "foil torn"]
    recipe = {name: rng.choice(values) for name, values in choices.items()}
    day = date(2022, 2, 7)
    rows = []
    for number in range(1, 54):
        for name in rng.sample(list(choices), rng.randint(1, 3)):
            recipe[name] = rng.choice(choices[name])
        polymer, volume, blend, voltage, flow, distance = recipe.values()
        drum_speed = rng.choice(["", "", "", "", 300, 800, 1500])
        day += timedelta(days=rng.choice([0, 0, 0, 1, 2, 7]))
        concentration = 100 * polymer / volume
        field = voltage / distance
        stable = field + rng.gauss(0, 0.25) > 0.7 + 0.15 * flow
        diameter = 14 * concentration**1.5 * thickening[blend] * (flow / field) ** 0.25
        diameter = _scatter(rng, diameter * (1 - (drum_speed or 0) / 9000), 0.12)
        beads = min(3, max(0, round((12 - concentration) / 2 + rng.gauss(0, 0.6))))
        imaged = rng.random() < (0.92 if stable else 0.5)
        micrograph = [
            beads,
            round(diameter),
            round(_scatter(rng, 0.25 * diameter, 0.3)),
            f"es{number:02}_5kx.tif",
        ]
        rows.append([
            day.strftime("%d/%m/%y"), f"ES-{number}", "KL" if number < 31 else "mt",
            polymer, volume, round(concentration, 1), blend, voltage, flow, distance,
            "drum" if drum_speed else "plate", drum_speed, "y" if stable else "n",
            *(micrograph if imaged else [""] * 4),
            _sometimes_empty(rng, rng.choice(remarks), 0.75),
        ])  # fmt: skip
    return MadeTable("avg dia (nm)", kinds, rows)


def electrolyte_impedance(rng: random.Random) -> MadeTable:
    """A dosing robot's export of weighed electrolytes, each measured at several temperatures."""
    kinds = {
        "experimentID": "identifier",
        "channel": "identifier",
        "temperature": "setting",
        "1000/T": "follows",
        "R_bulk": "result",
        "sigma_mScm": "result",
        "log_sigma": "result",
        "fit_chi2": "result",
        "m_EC": "setting",
        "m_DMC": "setting",
        "m_EMC": "setting",
        "m_LiFSI": "setting",
        "molality": "follows",
        "electrode": "identifier",
    }
    rows = []
    for formulation in range(48):
        name = f"{rng.getrandbits(32):08x}"
        solvents = [round(rng.uniform(0.3, 2.2), 4) for _ in range(3)]
        salt = round(sum(solvents) * rng.uniform(0.04, 0.4), 4)
        molality = 1000 * salt / 187.07 / sum(solvents)
        cyclic, dimethyl = (mass / sum(solvents) for mass in solvents[:2])
        at_25_degrees = 24 * molality * math.exp(-molality / 1.15) * _peak(cyclic, 0.38, 0.55)
        for temperature in range(-10, 51, 10):
            inverse = 1000 / (temperature + 273.15)
            warming = math.exp((1.1 + 0.3 * molality + cyclic) * (3.354 - inverse))
            conductivity = _scatter(rng, at_25_degrees * (0.9 + 0.4 * dimethyl) * warming, 0.02)
            rows.append([
                name, formulation % 8, temperature, round(inverse, 5),
                round(4720 / conductivity, 3), round(conductivity, 5),
                round(math.log10(conductivity / 1000), 5), f"{_scatter(rng, 3e-4, 0.8):.2E}",
                *solvents, salt, round(molality, 5), "SS316",
            ])  # fmt: skip
    return MadeTable("sigma_mScm", kinds, rows)


def geopolymer_mixes(rng: random.Random) -> MadeTable:
    """A supplementary table of concrete mixes, with coded mix names and strengths at three ages."""
    kinds = {
        "Mix": "identifier",
        "FA (kg/m³)": "setting",
        "GGBS (kg/m³)": "setting",
        "Binder (kg/m³)": "follows",
        "SH (kg/m³)": "setting",
        "SS (kg/m³)": "setting",
        "SS/SH": "follows",
        "AL/B": "follows",
        "M": "setting",
        "CA (kg/m³)": "identifier",
        "Curing": "setting",
        "Slump (mm)": "result",
        "7 d": "result",
        "28 d": "result",
        "90 d": "result",
        "ft (MPa)": "result",
    }
    rows = []
    for slag, molarity in itertools.product((0, 40, 80, 120, 180), (8, 10, 12, 14)):
        for variant in "ab":
            fly_ash = rng.choice([240, 280, 320, 360])
            hydroxide, silicate = rng.choice([45, 52, 60, 68]), rng.choice([103, 114, 130, 145])
            oven = rng.random() < 0.4
            binder = fly_ash + slag
            liquid = (hydroxide + silicate) / binder
            strength = (22 + 75 * slag / binder + 11 * oven) * _peak(molarity, 12.5, 10)
            strength = _scatter(rng, strength * _peak(liquid, 0.4, 0.45), 0.06)
            slump = 20 + 330 * liquid - 0.2 * slag - 3 * molarity + rng.gauss(0, 10)
            rows.append([
                f"S{slag}-{molarity}M{variant}", fly_ash, slag, binder, hydroxide, silicate,
                round(silicate / hydroxide, 2), round(liquid, 2), molarity, 1185,
                "60 °C/24 h" if oven else "Ambient",
                max(0, 5 * round(slump / 5)),
                round(_scatter(rng, strength * (0.88 if oven else 0.6), 0.05), 1),
                round(strength, 1),
                round(_scatter(rng, strength * 1.13, 0.04), 1) if rng.random() < 0.6 else "-",
                _sometimes_empty(rng, round(_scatter(rng, 0.5 * strength**0.5, 0.07), 2), 0.2),
            ])  # fmt: skip
    return MadeTable("28 d", kinds, rows)


def fed_batch_screening(rng: random.Random) -> MadeTable:
    """A JMP table of a half-fraction factorial with centre points, run in mini bioreactors."""
    kinds = {
        "Pattern": "identifier",
        "Vessel": "identifier",
        "pH SP": "setting",
        "DO SP": "setting",
        "Shift Temp": "setting",
        "iVCD": "setting",
        "Feed %/d": "setting",
        "Peak VCD": "result",
        "Viab D14": "result",
        "Lac D14": "result",
        "pH D14": "result",
        "Titer": "result",
        "HMW%": "result",
        "LIMS #": "identifier",
    }
    design = [(*signs, math.prod(signs)) for signs in itertools.product((-1, 1), repeat=4)]
    design += [(0,) * 5] * 3
    rng.shuffle(design)
    sample_number = 2_204_310
    rows = []
    for index, point in enumerate(design):
        acidity, oxygen, shift, seed, feed = point
        ph_setpoint = round(7 + 0.15 * acidity, 2)
        cells = _scatter(rng, 21 + 3 * seed + 1.5 * shift + feed + 0.5 * oxygen, 0.05)
        sample_number += rng.randint(1, 4)
        rows.append([
            "".join("-0+"[sign + 1] for sign in point), f"CS{index // 12 + 1}-{index % 12 + 1}",
            ph_setpoint, 45 + 15 * oxygen, 33 + 2 * shift, round(0.6 + 0.3 * seed, 1), 3 + feed,
            round(cells, 2),
            round(83 - 6 * shift - 3 * seed + rng.gauss(0, 2), 1),
            round(_scatter(rng, 1.3 + 0.6 * acidity + 0.3 * feed, 0.2), 2),
            round(ph_setpoint + rng.gauss(0, 0.04), 2),
            round(_scatter(rng, cells * (0.2 - 0.02 * shift**2 + 0.015 * feed), 0.05), 2),
            round(1.8 + 0.3 * shift + 0.2 * acidity + rng.gauss(0, 0.15), 1),
            sample_number,
        ])  # fmt: skip
    return MadeTable("Titer", kinds, rows)


def sputtered_oxide_log(rng: random.Random) -> MadeTable:
    """A sputter tool's run sheet with terse German headers and readings among the set points."""
    kinds = {
        "Probe": "identifier",
        "Datum": "identifier",
        "Bed.": "identifier",
        "P_soll": "setting",
        "U_bias": "result",
        "p_Ar": "setting",
        "O2": "setting",
        "T_sub": "setting",
        "t_dep": "setting",
        "d": "result",
        "Rate": "result",
        "Rsq": "result",
        "rho": "result",
        "T550": "result",
        "Bem.": "identifier",
    }
    sample, day = 1840, date(2021, 9, 6)
    rows = []
    for _ in range(28):
        # A day's series keeps one recipe and sweeps the oxygen flow.
        day += timedelta(days=rng.randint(1, 9))
        operator = rng.choice(["AB", "JW", "SK"])
        power, pressure = rng.randrange(60, 201, 20), rng.choice([0.002, 0.004, 0.006, 0.012])
        temperature, seconds = rng.choice([25, 25, 150, 200, 300]), rng.randrange(300, 1500, 30)
        for oxygen in sorted(rng.sample(range(13), rng.randint(2, 6))):
            sample += rng.choice([1, 1, 1, 2, 5])
            rate = 0.06 * power * (1 - 20 * pressure) * (1 - 0.012 * oxygen)
            thickness = _scatter(rng, rate * seconds / 60, 0.04)
            resistivity = 8e-4 * math.exp(((oxygen - 4) / 5) ** 2 - temperature / 260)
            resistivity = _scatter(rng, resistivity * (1 + 25 / thickness), 0.12)
            transmittance = 90 - 14 * math.exp(-oxygen / 3) - thickness / 70 + rng.gauss(0, 1)
            rows.append([
                sample, day.strftime("%d.%m.%Y"), operator, power,
                -round(_scatter(rng, 13 * power**0.5 * (1 - 9 * pressure), 0.02)),
                pressure, oxygen / 10, temperature, seconds,
                round(thickness), round(60 * thickness / seconds, 2),
                round(1e7 * resistivity / thickness, 1), f"{resistivity:.2E}",
                _sometimes_empty(rng, round(transmittance, 1), 0.3),
                _sometimes_empty(rng, rng.choice(["Kratzer", "Wdh.", "nach Belüften"]), 0.9),
            ])  # fmt: skip
    return MadeTable("rho", kinds, rows)


def lipid_nanoparticle_ranking(rng: random.Random) -> MadeTable:
    """A source-data sheet of a formulation library, with results first and the best row on top."""
    kinds = {
        "LNP": "identifier",
        "log10 RLU": "result",
        "SD": "result",
        "Z-Ave": "result",
        "PdI": "result",
        "EE%": "result",
        "Ionizable lipid": "setting",
        "Tail C": "follows",
        "Helper": "setting",
        "Helper (full name)": "identifier",
        "IL mol%": "setting",
        "HL mol%": "setting",
        "Chol mol%": "setting",
        "PEG mol%": "setting",
        "N/P": "setting",
    }
    lipids = {f"A{head}-C{tail}": tail for head in (2, 5, 7) for tail in (10, 12, 14)}
    helpers = {
        "DOPE": "1,2-dioleoyl-sn-glycero-3-phosphoethanolamine",
        "DSPC": "1,2-distearoyl-sn-glycero-3-phosphocholine",
        "DOTAP": "1,2-dioleoyl-3-trimethylammonium-propane",
    }
    potency = {name: rng.gauss(0, 0.5) for name in [*lipids, *helpers]}
    rows = []
    for number in range(1, 121):
        lipid, helper = rng.choice(list(lipids)), rng.choice(list(helpers))
        parts = [
            rng.choice([25, 35, 45, 55]),
            rng.choice([10, 16, 22]),
            rng.choice([30, 38.5, 46.5]),
            rng.choice([0.5, 1.5, 2.5]),
        ]
        composition = [round(100 * part / sum(parts), 2) for part in parts]
        ionizable, _, cholesterol, peg = composition
        charge_ratio = rng.choice([4, 6, 8, 12])
        encapsulated = _logistic(0.25 * charge_ratio + (cholesterol - 40) / 15 + rng.gauss(0, 0.4))
        expression = 2.5 + potency[lipid] + potency[helper] + encapsulated - 0.15 * peg
        expression += 1.5 * _peak(ionizable, 44, 15)
        wells = [rng.gauss(expression, 0.15) for _ in range(3)]
        light_scattering = [
            round(_scatter(rng, 125 / peg**0.3, 0.12), 1),
            round(_scatter(rng, 0.3 - 0.2 * encapsulated, 0.3), 3),
        ]
        rows.append([
            number, round(statistics.mean(wells), 3), round(statistics.stdev(wells), 3),
            *(light_scattering if rng.random() < 0.9 else ["n.d."] * 2),
            round(100 * encapsulated), lipid, lipids[lipid], helper, helpers[helper],
            *composition, charge_ratio,
        ])  # fmt: skip
    rows.sort(key=lambda row: row[1], reverse=True)
    return MadeTable("log10 RLU", kinds, rows)


TABLES = [
    spray_dried_juice,
    amide_coupling_plates,
    quantum_dot_campaign,
    methanol_catalyst_literature,
    tablet_mixture_design,
    wire_edm_orthogonal_array,
    printed_tensile_bars,
    cell_free_buffer_rounds,
    electrospinning_notebook,
    electrolyte_impedance,
    geopolymer_mixes,
    fed_batch_screening,
    sputtered_oxide_log,
    lipid_nanoparticle_ranking,
]
