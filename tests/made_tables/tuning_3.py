"""More tables that the drafts' evidence was weighed on."""

import itertools
import math
import random
import statistics
from datetime import date, datetime, timedelta

from made_tables.base import MadeTable


def _peak(x: float, centre: float, width: float) -> float:
    return math.exp(-(((x - centre) / width) ** 2))


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def _clip(x: float, low: float, high: float) -> float:
    return max(low, min(high, x))


def _scatter(rng: random.Random, value: float, relative: float) -> float:
    """The value with multiplicative noise, which keeps its sign."""
    return value * rng.lognormvariate(0, relative)


def _sometimes(rng: random.Random, value: object, share: float) -> object:
    """The value in that share of the rows, and an empty cell in the rest."""
    return value if rng.random() < share else ""


def turning_central_composite(rng: random.Random) -> MadeTable:
    """A Minitab worksheet of a blocked central composite design for machining."""
    kinds = {
        "StdOrder": "identifier",
        "RunOrder": "identifier",
        "PtType": "identifier",
        "Blocks": "identifier",
        "Vc": "setting",
        "f": "setting",
        "ap": "setting",
        "Ra": "result",
        "Rz": "result",
        "Fc": "result",
        "VB": "result",
        "MRR": "follows",
    }
    centre = (0, 0, 0)
    cube = list(itertools.product((-1, 1), repeat=3)) + [centre] * 4
    star = [
        tuple(arm if axis == moved else 0 for axis in range(3))
        for moved in range(3)
        for arm in (-1.633, 1.633)
    ] + [centre] * 2
    rows = []
    for block, points, point_type in ((1, cube, 1), (2, star, -1)):
        numbered = list(enumerate(points, len(rows) + 1))
        rng.shuffle(numbered)
        for standard, point in numbered:
            speed = round(180 + 40 * point[0], 2)
            feed = round(0.16 + 0.04 * point[1], 5)
            depth = round(0.6 + 0.2 * point[2], 4)
            roughness = _scatter(rng, 0.3 + 39 * feed**2 * (180 / speed) ** 0.4, 0.06)
            force = _scatter(rng, 1700 * depth * feed**0.75 * (180 / speed) ** 0.15, 0.04)
            wear = _scatter(rng, 0.12 * (speed / 180) ** 1.6 * (depth / 0.6) ** 0.3, 0.08)
            row = [standard, len(rows) + 1, 0 if point == centre else point_type, block]
            row += [speed, feed, depth, round(roughness, 2)]
            row += [round(_scatter(rng, 4.8 * roughness, 0.07), 2), round(force, 1), round(wear, 3)]
            rows.append([*row, round(speed * feed * depth, 3)])
    return MadeTable("Ra", kinds, rows)


def peel_extraction_box_behnken(rng: random.Random) -> MadeTable:
    """A Design-Expert sheet of a Box-Behnken design for an ultrasound-assisted extraction."""
    kinds = {
        "Std": "identifier",
        "Run": "identifier",
        "A:Ethanol (% v/v)": "setting",
        "B:Amplitude (%)": "setting",
        "C:Sonication (min)": "setting",
        "D:L/S (mL/g)": "setting",
        "TPC (mg GAE/g)": "result",
        "TFC (mg QE/g)": "result",
        "DPPH (%)": "result",
    }
    points = [
        [dict(zip(pair, signs, strict=True)).get(axis, 0) for axis in range(4)]
        for pair in itertools.combinations(range(4), 2)
        for signs in itertools.product((-1, 1), repeat=2)
    ] + [[0, 0, 0, 0]] * 5
    runs = rng.sample(range(1, len(points) + 1), len(points))
    rows = []
    for standard, (run, (a, b, c, d)) in enumerate(zip(runs, points, strict=True), 1):
        phenolics = 48 + 2 * a + 3.5 * b + 2.4 * c + 4 * d - 7 * a * a - 3 * b * c - 2 * d * d
        phenolics += rng.gauss(0, 1.1)
        flavonoids = 13 + 2.5 * a + b + 0.8 * d - 1.5 * c * c + rng.gauss(0, 0.6)
        scavenging = 20 + 1.1 * phenolics + rng.gauss(0, 2.5)
        row = [standard, run, 55 + 25 * a, 60 + 20 * b, 25 + 15 * c, 30 + 10 * d]
        rows.append(row + [round(x, 2) for x in (phenolics, flavonoids, scavenging)])
    return MadeTable("TPC (mg GAE/g)", kinds, rows)


def tablet_screening(rng: random.Random) -> MadeTable:
    """A JMP table of a half-fraction screening design for wet-granulated tablets."""
    kinds = {
        "Pattern": "follows",
        "Lot": "identifier",
        "HPC %": "setting",
        "CCS %": "setting",
        "MCC q.s. %": "follows",
        "Granulation water": "setting",
        "Wet massing": "setting",
        "Main compression kN": "setting",
        "Target weight mg": "identifier",
        "Granule d50": "result",
        "LOD %": "result",
        "Hardness kP": "result",
        "Friability %": "result",
        "DT min": "result",
        "Q30": "result",
    }
    points = [(*signs, math.prod(signs)) for signs in itertools.product((-1, 1), repeat=4)]
    points += [(0, 0, 0, 0, 0)] * 3
    rng.shuffle(points)
    rows = []
    for number, point in enumerate(points):
        binder, disintegrant, water, massing, force = point
        pattern = "".join("-0+"[level + 1] for level in point)
        size = _scatter(rng, 210 + 25 * binder + 50 * water + 20 * massing, 0.06)
        hardness = 10 + 1.2 * binder + 2.8 * force - 0.8 * water + rng.gauss(0, 0.5)
        minutes = _scatter(rng, 0.6 * hardness * (1 - 0.3 * disintegrant), 0.12)
        row = [pattern, f"FD-{4410 + number}", 3 + binder, 4 + 2 * disintegrant]
        row += [53 - binder - 2 * disintegrant, 32 + 6 * water, 4 + 2 * massing, 12 + 4 * force]
        row += [350, round(size), round(1.9 + 0.2 * water + rng.gauss(0, 0.25), 1)]
        row += [round(hardness, 1), round(_scatter(rng, 2.6 / hardness, 0.2), 1), round(minutes)]
        rows.append([*row, round(101 - 2 * minutes - 0.03 * size + rng.gauss(0, 1.5))])
    return MadeTable("Q30", kinds, rows)


def amide_coupling_plates(rng: random.Random) -> MadeTable:
    """A high-throughput reaction screen, joined to its reagent list and its UPLC peak areas."""
    kinds = {
        "plate_barcode": "identifier",
        "position": "identifier",
        "activator": "setting",
        "activator_cas": "identifier",
        "activator_mw": "follows",
        "base": "setting",
        "base_smiles": "follows",
        "base_eq": "setting",
        "solvent": "setting",
        "scale_umol": "identifier",
        "area_sm": "result",
        "area_pdt": "result",
        "area_istd": "result",
        "pdt/istd": "result",
        "assay_yield": "result",
        "raw_file": "identifier",
    }
    activators = [
        ("HATU", "148893-10-1", 380.23, 1.6),
        ("HBTU", "94790-37-1", 379.24, 0.7),
        ("PyBOP", "128625-52-5", 520.39, 0.4),
        ("EDC.HCl", "25952-53-8", 191.70, -0.5),
        ("DIC", "693-13-0", 126.20, -1.2),
        ("CDI", "530-62-1", 162.15, -2.6),
    ]
    bases = [
        ("DIPEA", "CCN(C(C)C)C(C)C", 0.5),
        ("NMM", "CN1CCOCC1", 0.0),
        ("2,6-lutidine", "Cc1cccc(C)n1", -0.6),
        ("NMI", "Cn1ccnc1", 0.8),
    ]
    solvents = [("DMF", 0.4), ("MeCN", 0.2), ("2-MeTHF", -0.7), ("EtOAc", -0.9)]
    wells = list(itertools.product(solvents, bases, activators))
    rows = []
    for plate, equivalents in enumerate((1.5, 3.0)):
        for well, ((solvent, by_solvent), (base, smiles, by_base), reagent) in enumerate(wells):
            activator, cas, weight, by_activator = reagent
            drive = by_activator + by_base + by_solvent + 0.4 * equivalents - 1.4
            converted = _sigmoid(drive + rng.gauss(0, 0.6))
            standard = round(_scatter(rng, 182_000, 0.07))
            product = round(_scatter(rng, 2.1 * standard * converted, 0.04))
            product = product if converted > 0.04 else 0
            left = round(_scatter(rng, 1.4 * standard * (1 - converted), 0.15))
            row = [70031842 + plate, f"{'ABCDEFGH'[well // 12]}{well % 12 + 1:02}"]
            row += [activator, cas, weight, base, smiles, equivalents, solvent, 10]
            row += [left, product, standard, round(product / standard, 4)]
            row += [round(100 * product / standard / 2.3, 1), f"AMD_{plate + 1}_{well + 1:03}.raw"]
            rows.append(row)
    return MadeTable("assay_yield", kinds, rows)


def biochar_compilation(rng: random.Random) -> MadeTable:
    """A literature compilation on pyrolysis, in blocks by paper, with properties left out."""
    kinds = {
        "No.": "identifier",
        "Feedstock": "setting",
        "Lignin (wt%)": "follows",
        "Feedstock ash (wt%)": "follows",
        "HTT (°C)": "setting",
        "HR (°C/min)": "setting",
        "RT (min)": "setting",
        "Char yield (%)": "result",
        "C (%)": "result",
        "H (%)": "result",
        "H/C": "result",
        "pH": "result",
        "SSA (m2/g)": "result",
        "Ref.": "identifier",
        "Year": "identifier",
    }
    feedstocks = [
        ("Rice husk", 21.4, 17.2),
        ("Pine sawdust", 28.1, 0.6),
        ("Corn stover", 16.9, 6.1),
        ("Wheat straw", 18.3, 7.8),
        ("Coconut shell", 36.5, 1.1),
        ("Bamboo", 24.0, 2.3),
        ("Bagasse", 20.2, 3.4),
        ("Peanut shell", 31.7, 4.0),
    ]
    rows = []
    for paper in range(1, 35):
        rate, hold = rng.choice((3, 5, 7, 10, 10, 20)), rng.choice((30, 60, 60, 120, 180, 240))
        temperatures = sorted(rng.sample(range(250, 851, 50), rng.randint(2, 5)))
        year, bias = rng.randint(2009, 2023), rng.lognormvariate(0, 0.4)
        has_rate, has_elements, has_ph = (rng.random() < share for share in (0.85, 0.75, 0.6))
        studied = rng.sample(feedstocks, rng.choice((1, 1, 2, 3)))
        for (name, lignin, ash), heat in itertools.product(studied, temperatures):
            severity = _sigmoid((heat + 20 * math.log(hold / 60) - 370) / 90)
            char = _scatter(rng, 70 - 55 * severity + 0.3 * lignin + 0.6 * ash - 0.1 * rate, 0.06)
            carbon = 45 + 42 * severity - 1.3 * ash + rng.gauss(0, 2.5)
            hydrogen = _scatter(rng, 6.5 - 5.2 * severity, 0.12)
            elements = [round(x, 2) for x in (carbon, hydrogen, 12 * hydrogen / carbon)]
            ph = round(5 + 4.8 * severity + 0.06 * ash + rng.gauss(0, 0.5), 1)
            area = _scatter(rng, bias * (2 + 330 * _sigmoid((heat - 560) / 60)), 0.35)
            row = [len(rows) + 1, name, lignin, ash, heat, rate if has_rate else "", hold]
            row += [round(char, 1), *(elements if has_elements else ["", "", ""])]
            rows.append([*row, ph if has_ph else "", round(area, 2), f"[{paper}]", year])
    return MadeTable("SSA (m2/g)", kinds, rows)


def nanocrystal_flow_log(rng: random.Random) -> MadeTable:
    """The log of a self-driving flow reactor that closes in on bright nanocrystals."""
    kinds = {
        "t_unix": "identifier",
        "uid": "identifier",
        "generation": "identifier",
        "Q_Cs": "setting",
        "Q_Pb": "setting",
        "Q_OA": "setting",
        "Q_ODE": "setting",
        "Q_tot": "follows",
        "tau_s": "follows",
        "T_sp": "setting",
        "T_pv": "result",
        "A365": "result",
        "lambda_em": "result",
        "fwhm": "result",
        "plqy": "result",
    }
    bounds = [(20, 120), (40, 200), (10, 90), (50, 400), (90, 180)]
    best, best_yield = [0.5] * 5, 0.0
    clock = 1_683_100_000.0
    rows = []
    for number in range(136):
        generation = max(0, number // 8 - 2)
        if generation == 0:
            point = [rng.random() for _ in bounds]
        else:
            point = [_clip(rng.gauss(x, 0.3 / generation**0.4), 0, 1) for x in best]
        caesium, lead, acid, diluent, heat = (
            low + x * (high - low) for x, (low, high) in zip(point, bounds, strict=True)
        )
        total = caesium + lead + acid + diluent
        residence = 60 * 450 / total
        bright = _peak(lead / caesium, 2.8, 2.2) * _peak(heat, 150, 45)
        bright = _scatter(rng, 0.05 + 0.8 * bright * _peak(acid / total, 0.13, 0.15), 0.04)
        measured = [
            round(heat + rng.gauss(-0.6, 0.4), 1),
            _scatter(rng, 3 * caesium / total, 0.05),
            470 + 0.22 * heat + 3 * math.log(residence) + rng.gauss(0, 1),
            34 - 15 * bright + 0.03 * residence + rng.gauss(0, 0.9),
            bright,
        ]
        if rng.random() < 0.04:  # A bubble in the flow cell spoils the spectrum.
            measured[1:] = [""] * 4
        elif bright > best_yield:
            best, best_yield = point, bright
        clock += 3 * residence + rng.uniform(90, 130)
        row = [round(clock, 3), f"{rng.getrandbits(40):010x}", generation]
        rows.append([*row, caesium, lead, acid, diluent, total, residence, heat, *measured])
    return MadeTable("plqy", kinds, rows)


def electrolyte_trials(rng: random.Random) -> MadeTable:
    """A Bayesian optimiser's export of solvent mixtures, with metrics ahead of parameters."""
    kinds = {
        "Unnamed: 0": "identifier",
        "trial_index": "identifier",
        "arm_name": "identifier",
        "trial_status": "identifier",
        "generation_method": "identifier",
        "eta_cP": "result",
        "kappa": "result",
        "kappa_sem": "result",
        "w_EC": "setting",
        "w_EMC": "setting",
        "w_DMC": "setting",
        "w_MA": "setting",
        "molality": "setting",
        "anion": "setting",
    }
    rows = []
    for trial in range(58):
        weights = [rng.gammavariate(shape, 1) for shape in (3, 2, 2, 1)]
        ec, emc, dmc, ma = (weight / sum(weights) for weight in weights)
        molality, anion = rng.uniform(0.4, 2.0), rng.choice(("PF6", "FSI", "TFSI"))
        viscosity = _scatter(rng, math.exp(1.3 * ec - 0.9 * ma + 0.95 * molality - 0.3), 0.04)
        mobility = {"PF6": 1.0, "FSI": 1.15, "TFSI": 0.85}[anion]
        conductivity = 38 * mobility * molality * ec / (ec + 0.12) / viscosity
        readings = [_scatter(rng, conductivity, 0.03) for _ in range(3)]
        error = statistics.stdev(readings) / math.sqrt(3)
        failed = rng.random() < 0.07
        metrics = [round(x, 6) for x in (viscosity, statistics.mean(readings), error)]
        row = [trial, trial, f"{trial}_0", "FAILED" if failed else "COMPLETED"]
        row += ["Sobol" if trial < 14 else "BoTorch", *(["", "", ""] if failed else metrics)]
        rows.append([*row, *(round(x, 6) for x in (ec, emc, dmc, ma, molality)), anion])
    return MadeTable("kappa", kinds, rows)


def printed_bars_taguchi(rng: random.Random) -> MadeTable:
    """A paper's L27 orthogonal array for fused-filament printing, with repeats side by side."""
    kinds = {
        "Exp. No": "identifier",
        "Layer thickness (mm)": "setting",
        "Infill density (%)": "setting",
        "Raster angle": "setting",
        "Infill pattern": "setting",
        "Nozzle temp.": "setting",
        "Trial 1": "result",
        "Trial 2": "result",
        "Trial 3": "result",
        "Avg. UTS (MPa)": "result",
        "S/N (dB)": "result",
        "Build time (min)": "result",
        "Rank": "result",
    }
    rows, means = [], []
    for number, (a, b, c) in enumerate(itertools.product(range(3), repeat=3), 1):
        layer, infill, angle = (0.1, 0.2, 0.3)[a], (40, 70, 100)[b], (0, 45, 90)[c]
        pattern, by_pattern = (("Grid", 0), ("Gyroid", 2.5), ("Lines", -1))[(a + b + c) % 3]
        nozzle = (200, 210, 220)[(a + 2 * b + c) % 3]
        strength = 22 - 20 * layer + 0.27 * infill - 0.06 * angle + 0.15 * (nozzle - 200)
        pulls = [round(strength + by_pattern + rng.gauss(0, 1.2), 2) for _ in range(3)]
        signal = -10 * math.log10(statistics.mean(pull**-2 for pull in pulls))
        minutes = round(_scatter(rng, 6 + (3 + 0.035 * infill) / layer, 0.04))
        means.append(statistics.mean(pulls))
        row = [number, layer, infill, angle, pattern, nozzle, *pulls]
        rows.append([*row, round(means[-1], 2), round(signal, 4), minutes])
    for row, mean in zip(rows, means, strict=True):
        row.append(1 + sum(other > mean for other in means))
    return MadeTable("Avg. UTS (MPa)", kinds, rows)


def oxide_glass_database(rng: random.Random) -> MadeTable:
    """An extract from a glass database: sparse compositions and patchy properties."""
    kinds = {
        "GlasNo": "identifier",
        "SiO2": "setting",
        "B2O3": "setting",
        "Al2O3": "setting",
        "Na2O": "setting",
        "K2O": "setting",
        "Li2O": "setting",
        "CaO": "setting",
        "MgO": "setting",
        "ZnO": "setting",
        "ZrO2": "setting",
        "La2O3": "setting",
        "Sum": "follows",
        "R2O": "follows",
        "TG": "result",
        "RHO": "result",
        "ND": "result",
        "E": "result",
        "CTE": "result",
    }
    # For each oxide after silica: how often it is used, and its largest share in mol%.
    usage = [(0.5, 18), (0.7, 14), (0.8, 16), (0.3, 8), (0.2, 10), (0.6, 14), (0.35, 9)]
    usage += [(0.15, 7), (0.12, 4), (0.08, 5)]
    rows = []
    while len(rows) < 420:
        first_number = 20_000 + 60 * len(rows) + rng.randrange(40)
        used = [rng.random() < share for share, _ in usage]
        for member in range(rng.randint(3, 10)):
            oxides = [
                round(rng.uniform(0.5, most), 2) if present else 0
                for present, (_, most) in zip(used, usage, strict=True)
            ]
            b, al, na, k, li, ca, mg, zn, zr, la = oxides
            silica = round(100 - sum(oxides) + rng.choice((0, 0, 0, -0.01, 0.01, -0.2)), 2)
            alkali = na + k + li
            transition = 680 - 8 * alkali - 4 * b + 7 * al + 9 * zr + rng.gauss(0, 14)
            density = 2.22 + 0.009 * (na + k + mg) + 0.015 * ca + 0.03 * (zn + zr) + 0.1 * la
            index = 1.46 + 0.17 * (density - 2.2) + 0.002 * li + rng.gauss(0, 0.004)
            modulus = 68 + 0.6 * (al + mg + li) + 0.5 * ca + 1.5 * (zr + la) - 0.5 * k - 0.2 * b
            expansion = _scatter(rng, 22 + 4 * alkali + 1.4 * ca, 0.06)
            row = [first_number + member, silica, *oxides, round(silica + sum(oxides), 2)]
            row += [round(alkali, 2), _sometimes(rng, round(transition), 0.65)]
            row += [_sometimes(rng, round(_scatter(rng, density, 0.008), 3), 0.85)]
            row += [_sometimes(rng, round(index, 4), 0.4), round(_scatter(rng, modulus, 0.025), 1)]
            rows.append([*row, _sometimes(rng, round(expansion, 1), 0.5)])
    return MadeTable("E", kinds, rows)


def fed_batch_summary(rng: random.Random) -> MadeTable:
    """A harvest summary of parallel mini-bioreactors, with an optional temperature shift."""
    kinds = {
        "Study": "identifier",
        "Vessel": "identifier",
        "Inoculated": "identifier",
        "Op": "identifier",
        "Clone": "setting",
        "Seed VCD (e6/mL)": "setting",
        "pH SP": "setting",
        "DO SP": "setting",
        "Shift?": "setting",
        "Shift day": "setting",
        "Shift to (C)": "setting",
        "Feed A (%/d)": "setting",
        "Feed B (%/d)": "follows",
        "Peak VCD (e6/mL)": "result",
        "Viab D14": "result",
        "Lac D14 (g/L)": "result",
        "Base added (mL)": "result",
        "Titer (g/L)": "result",
        "qP": "result",
        "HMW %": "result",
        "Comment": "identifier",
    }
    clones = {"2F7": 1.0, "5B11": 1.25, "9C3": 0.8}
    comments = ("foam-out D9", "pH probe recal.", "late sample D6", "antifoam x2")
    rows = []
    for study, operator in enumerate(("OP2", "OP5", "OP2")):
        started = date(2022, 2, 7) + timedelta(weeks=5 * study)
        for vessel in range(24):
            clone, seed = rng.choice(list(clones)), rng.choice((0.3, 0.6, 1.0))
            ph, oxygen = rng.choice((6.8, 6.9, 7.0, 7.1, 7.2)), rng.choice((30, 40, 40, 60))
            shifted, feed = rng.random() < 0.65, rng.choice((2, 3, 4, 5))
            day, cooled = rng.choice((4, 5, 7)), rng.choice((31, 33, 34.5))
            cooling = (36.5 - cooled) * 5 / day if shifted else 0
            cells = (15 + 6 * seed + feed - 0.7 * cooling) * _peak(ph, 7.05, 0.5)
            cells = _scatter(rng, cells * _peak(oxygen, 45, 70), 0.07)
            titre = _scatter(rng, 0.17 * cells * clones[clone] * (1 + 0.08 * cooling), 0.08)
            lactate = _scatter(rng, 0.4 + 5 * (ph - 6.7) ** 2 + 0.15 * feed, 0.25)
            viability = _clip(82 + 2.5 * cooling - 5 * lactate + rng.gauss(0, 3), 30, 99)
            row = [f"USP-22-{11 + study:03}", f"CS{vessel // 12 + 1}-{vessel % 12 + 1}"]
            row += [started.strftime("%d-%b-%y"), operator, clone, seed, ph, oxygen]
            row += ["Y", day, cooled] if shifted else ["N", "", ""]
            row += [feed, feed / 10, round(cells, 1), round(viability, 1), round(lactate, 2)]
            row += [round(max(0, 0.3 * lactate - 0.3 + rng.gauss(0, 0.08)), 2), round(titre, 2)]
            row += [round(_scatter(rng, 115 * titre / cells, 0.05), 1)]
            row += [_sometimes(rng, round(_scatter(rng, 1 + 0.3 * titre, 0.15), 1), 0.5)]
            rows.append([*row, _sometimes(rng, rng.choice(comments), 0.12)])
    return MadeTable("Titer (g/L)", kinds, rows)


def gluten_free_loaves(rng: random.Random) -> MadeTable:
    """A baking study on a simplex lattice of flours, with a row for each loaf."""
    kinds = {
        "Formulation": "identifier",
        "Loaf": "identifier",
        "Rice": "setting",
        "Buckwheat": "setting",
        "Chickpea": "setting",
        "Hydration": "setting",
        "Weight": "result",
        "Volume": "result",
        "Specific volume": "result",
        "Firmness": "result",
        "L*": "result",
        "a*": "result",
        "b*": "result",
        "Overall liking": "result",
    }
    blends = [
        blend for blend in itertools.product(range(0, 101, 25), repeat=3) if sum(blend) == 100
    ]
    rows = []
    for number, (blend, water) in enumerate(itertools.product(blends, (85, 105)), 1):
        rice, buckwheat, chickpea = (share / 100 for share in blend)
        rise = 2.1 * rice + 1.8 * buckwheat + 2.5 * chickpea + 1.3 * rice * chickpea
        rise = _scatter(rng, rise * _peak(water, 95 + 20 * buckwheat, 55), 0.04)
        for loaf in (1, 2, 3):
            weight = round(rng.gauss(385 - 0.35 * water, 2.5), 1)
            volume = 5 * round(_scatter(rng, rise * weight, 0.03) / 5)
            colour = (78 - 24 * buckwheat - 6 * chickpea, 6 * buckwheat - 0.8, 10 + 17 * chickpea)
            liking = round(_clip(1.5 + 2 * rise - 2 * chickpea**2 + rng.gauss(0, 0.7), 1, 9))
            row = [f"F{number}", loaf, *blend, water, weight, volume, round(volume / weight, 2)]
            row += [round(_scatter(rng, 55 / rise**2, 0.12), 2)]
            rows.append([*row, *(round(rng.gauss(x, 0.7), 2) for x in colour), liking])
    return MadeTable("Specific volume", kinds, rows)


def asymmetric_addition_entries(rng: random.Random) -> MadeTable:
    """A supporting-information table that varies one factor at a time and keeps the best."""
    kinds = {
        "entry": "identifier",
        "[Cu]": "setting",
        "L": "setting",
        "x (mol%)": "setting",
        "additive": "setting",
        "solvent": "setting",
        "T (°C)": "setting",
        "t (h)": "setting",
        "3aa (%)b": "result",
        "dr": "result",
        "ee (%)c": "result",
    }
    factors = [
        ["CuI", "CuBr", "CuCl", "CuTC", "Cu(OTf)2", "Cu(OAc)2"],
        [f"L{number}" for number in range(1, 11)],
        [10, 5, 2.5],
        ["none", "4A MS", "LiCl", "H2O"],
        ["THF", "DCM", "toluene", "Et2O", "MTBE", "MeCN"],
        [25, 0, -20, -40],
        [12, 24, 48],
    ]
    # What each level adds to the yield and to the selectivity, both as log odds.
    effects = [
        {level: (rng.gauss(0, 0.6), rng.gauss(0, 0.45)) for level in levels} for levels in factors
    ]
    effects[2] = {loading: (0.6 * math.log(loading / 10), 0) for loading in factors[2]}
    effects[5] = {heat: (0.015 * heat, -0.015 * heat) for heat in factors[5]}
    effects[6] = {hours: (0.4 * math.log(hours / 12), 0) for hours in factors[6]}
    best, best_score = [levels[0] for levels in factors], -math.inf
    rows = []
    for varied, levels in enumerate(factors):
        for level in levels[1:] if varied else levels:
            entry = [*best[:varied], level, *best[varied + 1 :]]
            added = [effect[chosen] for effect, chosen in zip(effects, entry, strict=True)]
            activity = sum(pair[0] for pair in added) + rng.gauss(-1.2, 0.25)
            selectivity = sum(pair[1] for pair in added) + rng.gauss(0, 0.15)
            amount = round(96 * _sigmoid(activity))
            ratio = round(1 + _scatter(rng, 3 * math.exp(selectivity), 0.3))
            stereo = [">20:1" if ratio > 20 else f"{ratio}:1", round(99 * _sigmoid(selectivity))]
            rows.append([len(rows) + 1, *entry, amount, *(stereo if amount > 9 else ["n.d."] * 2)])
            if activity + selectivity > best_score:
                best, best_score = entry, activity + selectivity
    return MadeTable("3aa (%)b", kinds, rows)


def geopolymer_mixes(rng: random.Random) -> MadeTable:
    """A civil engineering table of mix proportions under terse headers, tested at several ages."""
    kinds = {
        "Mix": "identifier",
        "FA": "setting",
        "GGBS": "setting",
        "B": "follows",
        "SH": "setting",
        "SS": "setting",
        "M": "setting",
        "SS/SH": "follows",
        "Al/B": "follows",
        "CA": "setting",
        "SP": "setting",
        "CT": "setting",
        "Age": "setting",
        "Slump": "result",
        "fc": "result",
        "fst": "result",
    }
    rows = []
    for mix in range(1, 65):
        ash, slag = rng.randrange(220, 421), rng.choice((0, 0, 40, 60, 85, 120, 160))
        hydroxide, silicate = round(rng.uniform(40, 75), 1), round(rng.uniform(95, 150), 1)
        molarity, gravel = rng.choice((8, 10, 12, 14, 16)), rng.randrange(1050, 1295)
        plasticiser, curing = rng.choice((0, 0, 4, 6.1, 7.5)), rng.choice((25, 25, 60, 75, 90))
        binder = ash + slag
        liquid = (hydroxide + silicate) / binder
        slump = -30 + 380 * liquid + 7 * plasticiser - 3 * molarity - 0.2 * slag
        slump = 5 * round(_clip(slump + rng.gauss(0, 15), 10, 260) / 5)
        potential = (24 + 70 * slag / binder + 0.22 * curing) * _peak(molarity, 13, 11)
        potential = _scatter(rng, potential * _peak(liquid, 0.4, 0.45), 0.08)
        for age in rng.choice(((28,), (7, 28), (7, 28), (3, 7, 28, 56))):
            strength = _scatter(rng, potential * age / (age + 120 / curing), 0.04)
            splitting = round(_scatter(rng, 0.5 * math.sqrt(strength), 0.08), 2)
            row = [mix, ash, slag, binder, hydroxide, silicate, molarity]
            row += [round(silicate / hydroxide, 2), round(liquid, 2), gravel, plasticiser, curing]
            rows.append([*row, age, slump, round(strength, 1), splitting if age == 28 else ""])
    return MadeTable("fc", kinds, rows)


def lipid_nanoparticle_notebook(rng: random.Random) -> MadeTable:
    """A notebook export of lipid nanoparticle batches, with sizing and a reporter assay."""
    kinds = {
        "ELN page": "identifier",
        "Created": "identifier",
        "Ionizable": "setting",
        "Ionizable reg. no": "identifier",
        "Helper": "setting",
        "Ionizable mol%": "setting",
        "Helper mol%": "setting",
        "PEG mol%": "setting",
        "Chol mol%": "setting",
        "N/P": "setting",
        "FRR (aq:org)": "setting",
        "TFR": "setting",
        "Cargo": "identifier",
        "Z-Ave (d.nm)": "result",
        "PdI": "result",
        "ZP (mV)": "result",
        "EE": "result",
        "RLU": "result",
        "log10 RLU": "result",
        "QC": "result",
    }
    lipids = [
        (f"IL-{number}", rng.randrange(410_000, 490_000), rng.gauss(0, 0.5))
        for number in (3, 8, 12, 17, 21)
    ]
    created = datetime(2023, 9, 4, 9, 30)
    rows = []
    for batch in range(84):
        created += timedelta(days=7 * (batch % 12 == 0), minutes=rng.randint(2, 9))
        lipid, registry, potency = rng.choice(lipids)
        helper = rng.choice(("DSPC", "DOPE", "DOPC"))
        ionizable, phospholipid = rng.choice((35, 40, 45, 50, 55)), rng.choice((10, 12.5, 16, 20))
        peg, charge = rng.choice((0.5, 1, 1.5, 2.5)), rng.choice((3, 4.5, 6, 8, 12))
        aqueous, flow = rng.choice((2, 3, 3, 4)), rng.choice((4, 8, 12, 16))
        size = _scatter(rng, 45 + 42 / peg + 130 / flow + 25 / aqueous, 0.1)
        spread = _scatter(rng, 0.05 + size / 1400, 0.3)
        held = _sigmoid(0.35 * charge - 0.04 * (ionizable - 45) + rng.gauss(-0.2, 0.4))
        signal = 3 + potency + 1.5 * held + _peak(size, 100, 45) + 0.35 * (helper == "DOPE")
        signal += rng.gauss(0, 0.2)
        row = [f"NB217-{30 + batch // 12}", created.strftime("%m/%d/%Y %H:%M"), lipid, registry]
        row += [helper, ionizable, phospholipid, peg, 100 - ionizable - phospholipid - peg]
        row += [charge, f"{aqueous}:1", flow, "FLuc mRNA", round(size, 1), round(spread, 3)]
        row += [_sometimes(rng, round(rng.gauss(charge - 9, 2), 2), 0.6), f"{100 * held:.0f}%"]
        passed = spread < 0.2 and held > 0.7
        rows.append([*row, round(10**signal), round(signal, 3), "pass" if passed else "fail"])
    return MadeTable("log10 RLU", kinds, rows)


def methanol_catalyst_rig(rng: random.Random) -> MadeTable:
    """A parallel fixed-bed rig's table, with characterisation between recipe and conditions."""
    kinds = {
        "cat_code": "identifier",
        "support": "setting",
        "In_wt": "setting",
        "promoter": "setting",
        "prom_wt": "setting",
        "prom_EN": "follows",
        "T_calc": "setting",
        "S_BET": "result",
        "d_XRD": "result",
        "reactor": "identifier",
        "T_C": "setting",
        "T_K": "follows",
        "p_bar": "setting",
        "GHSV": "setting",
        "H2_CO2": "identifier",
        "X_CO2": "result",
        "S_MeOH": "result",
        "S_CO": "result",
        "STY": "result",
        "C_bal": "result",
    }
    supports = {"m-ZrO2": (95, 1.5), "TiO2": (60, 0.7), "CeO2": (75, 0.9), "Al2O3": (190, 0.6)}
    promoters = {"": ("", 0), "Pd": (2.2, 0.6), "Pt": (2.28, 0.4), "Ni": (1.91, 0.25)}
    rows = []
    for catalyst in range(32):
        support, promoter = rng.choice(list(supports)), rng.choice(list(promoters))
        (bare_area, by_support), (electronegativity, boost) = supports[support], promoters[promoter]
        indium, calcined = rng.choice((2.5, 5, 10, 15)), rng.choice((350, 450, 550))
        loading = rng.choice((0.25, 0.5, 1, 2)) if promoter else 0
        area = _scatter(rng, bare_area * (1 - indium / 70) * (400 / calcined) ** 0.6, 0.06)
        crystallite = _scatter(rng, 2 + 0.35 * indium + calcined / 110, 0.1)
        activity = by_support * math.sqrt(indium) * (1 + boost * loading) * 8 / crystallite
        recipe = [f"K{301 + catalyst}", support, indium, promoter, loading, electronegativity]
        recipe += [calcined, round(area), round(crystallite, 1) if indium > 2.5 else ""]
        velocity = rng.choice((12_000, 24_000, 48_000))
        for pressure, heat in itertools.product((30, 50), (240, 260, 280, 300, 320)):
            rate = activity * math.exp((heat - 280) / 38) * (pressure / 50) * 24_000 / velocity
            conversion = _scatter(rng, 28 * rate / (rate + 18), 0.05)
            methanol = 99 * _sigmoid((305 - heat + 0.5 * pressure) / 32 + rng.gauss(0, 0.15))
            monoxide = (100 - methanol) * rng.uniform(0.95, 1)
            productivity = velocity * 2.86e-8 * conversion * methanol
            row = [*recipe, catalyst % 8 + 1, heat, heat + 273.15, pressure, velocity, 4]
            row += [round(conversion, 2), round(methanol, 1), round(monoxide, 1)]
            rows.append([*row, round(productivity, 4), round(rng.gauss(99.4, 0.8), 1)])
    return MadeTable("STY", kinds, rows)


def shoot_culture_jars(rng: random.Random) -> MadeTable:
    """A plant tissue culture factorial whose results are small counts and scores."""
    kinds = {
        "trt": "identifier",
        "rep": "identifier",
        "shelf": "identifier",
        "medium": "setting",
        "bap": "setting",
        "naa": "setting",
        "explants": "identifier",
        "responding": "result",
        "shoots": "result",
        "length": "result",
        "callus": "result",
        "vitrified": "result",
    }
    media = {"MS": 1.0, "WPM": 0.7, "DKW": 1.15}
    treatments = itertools.product(media, (0, 0.5, 1, 2, 4), (0, 0.1, 0.5))
    rows = []
    for treatment, (medium, cytokinin, auxin) in enumerate(treatments, 1):
        vigour = media[medium] * (0.12 + 0.7 * _peak(cytokinin, 1.8, 1.6)) * (1 - 0.6 * auxin)
        for replicate in range(1, 5):
            responding = sum(rng.random() < vigour for _ in range(5))
            shoots = sum(rng.randint(1, 1 + round(4 * vigour)) for _ in range(responding))
            length = round(_scatter(rng, 3.2 - 0.45 * cytokinin, 0.2), 1) if shoots else "NA"
            callus = round(_clip(4 * auxin + 0.2 * cytokinin + rng.gauss(0, 0.5), 0, 3))
            glassy = int(shoots > 0 and rng.random() < 0.12 * cytokinin)
            row = [treatment, replicate, rng.randint(1, 3), medium, cytokinin, auxin, 5]
            rows.append([*row, responding, shoots, length, callus, glassy])
    return MadeTable("shoots", kinds, rows)


def electrospun_fibres(rng: random.Random) -> MadeTable:
    """A small, tidy table for regression, sorted by the result in its first column."""
    kinds = {
        "Diameter": "result",
        "SD": "result",
        "Concentration": "setting",
        "Voltage": "setting",
        "Distance": "setting",
        "Feed rate": "setting",
        "Collector speed": "setting",
    }
    rows = []
    for _ in range(43):
        polymer, voltage = round(rng.uniform(7, 16), 1), round(rng.uniform(10, 26), 1)
        gap, feed = rng.randint(8, 22), round(rng.uniform(0.2, 1.6), 2)
        drum = rng.choice((0, 250, 500, 1000, 1500))
        diameter = 260 * (polymer / 10) ** 1.9 * feed**0.2 * (gap / voltage) ** 0.25
        diameter = _scatter(rng, diameter * (1 - drum / 12_000), 0.09)
        spread = _scatter(rng, 0.2 * diameter, 0.3)
        rows.append([round(diameter), round(spread), polymer, voltage, gap, feed, drum])
    return MadeTable("Diameter", kinds, sorted(rows))


def hard_anodising_sheet(rng: random.Random) -> MadeTable:
    """A German workshop's spreadsheet of anodising trials, some planned but not yet run."""
    kinds = {
        "Versuch": "identifier",
        "Datum": "identifier",
        "Kürzel": "identifier",
        "Legierung": "setting",
        "Werkstoff-Nr.": "identifier",
        "H2SO4 [g/l]": "setting",
        "Badtemp. [°C]": "setting",
        "i [A/dm²]": "setting",
        "Dauer [min]": "setting",
        "Ladung [Ah/dm²]": "follows",
        "U Ende [V]": "result",
        "Schichtdicke [um]": "result",
        "HV0,05": "result",
        "Optik (1-5)": "result",
        "Bemerkung": "identifier",
    }
    alloys = [("AlMg3", "3.3535", 1.0), ("AlMgSi1", "3.2315", 0.95), ("AlCuMg1", "3.1325", 0.72)]
    remarks = ("Kontakt lose", "Bad neu angesetzt", "Rückstellprobe", "Schliff wiederholt")
    day = date(2021, 5, 3)
    rows = []
    for trial in range(1, 39):
        day += timedelta(days=rng.choice((0, 0, 0, 1, 1, 6)))
        alloy, material_number, quality = rng.choice(alloys)
        acid = 180 if trial <= 14 else rng.choice((150, 180, 220))
        bath, current = rng.choice((-2, 0, 0, 5, 10, 15)), rng.choice((1.5, 2, 2.5, 3, 4))
        minutes = rng.choice((30, 40, 45, 60, 75))
        thickness = _scatter(rng, 0.3 * current * minutes * quality * (1 - bath / 120), 0.06)
        voltage = _scatter(rng, 20 + 0.5 * thickness - 0.5 * bath + 2 * current, 0.05)
        hardness = quality * (520 - 8 * bath - 0.5 * (acid - 180) + 12 * current - 0.6 * minutes)
        look = round(_clip(1 + 6 * (1 - quality) + 0.3 * current + rng.gauss(0, 0.6), 1, 5))
        recipe = [alloy, material_number, acid, bath, current, minutes]
        recipe += [round(current * minutes / 60, 2)]
        if trial > 35:
            rows.append([f"V{trial:02}", "", "", *recipe, "", "", "", "", "geplant"])
            continue
        row = [f"V{trial:02}", day.strftime("%d.%m.%Y"), rng.choice(("KB", "TW")), *recipe]
        row += [round(voltage, 1), round(thickness), round(_scatter(rng, hardness, 0.04)), look]
        rows.append([*row, _sometimes(rng, rng.choice(remarks), 0.2)])
    return MadeTable("HV0,05", kinds, rows)


TABLES = [
    turning_central_composite,
    peel_extraction_box_behnken,
    tablet_screening,
    amide_coupling_plates,
    biochar_compilation,
    nanocrystal_flow_log,
    electrolyte_trials,
    printed_bars_taguchi,
    oxide_glass_database,
    fed_batch_summary,
    gluten_free_loaves,
    asymmetric_addition_entries,
    geopolymer_mixes,
    lipid_nanoparticle_notebook,
    methanol_catalyst_rig,
    shoot_culture_jars,
    electrospun_fibres,
    hard_anodising_sheet,
]
