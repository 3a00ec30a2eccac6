"""Made-up tables that measure the drafts and are kept aside from tuning them.

All readings are simulated, and the kinds of the columns are model-labelled.
"""

import math
import random
from datetime import datetime, timedelta
from itertools import combinations, product
from statistics import mean, stdev

from made_tables.base import Kind, MadeTable


def settings(*headers: str) -> dict[str, Kind]:
    return dict.fromkeys(headers, "setting")


def results(*headers: str) -> dict[str, Kind]:
    return dict.fromkeys(headers, "result")


def identifiers(*headers: str) -> dict[str, Kind]:
    return dict.fromkeys(headers, "identifier")


def follows(*headers: str) -> dict[str, Kind]:
    return dict.fromkeys(headers, "follows")


def peak(value, best, width):
    return math.exp(-(((value - best) / width) ** 2))


def logistic(value):
    return 1 / (1 + math.exp(-value))


def noisy(rng, value, spread=0.04):
    return value * rng.lognormvariate(0, spread)


def rounded(digits, *values):
    return [round(value, digits) for value in values]


def shuffled(rng, items):
    items = list(items)
    return rng.sample(items, len(items))


def pick(rng, *levels):
    return [rng.choice(options) for options in levels]


def with_gaps(rng, share, values, gap=""):
    return [gap if rng.random() < share else value for value in values]


def box_behnken(factors, centre_points):
    edges = [
        [{first: a, second: b}.get(factor, 0) for factor in range(factors)]
        for first, second in combinations(range(factors), 2)
        for a, b in product((-1, 1), repeat=2)
    ]
    return edges + [[0] * factors] * centre_points


def peel_extraction(rng: random.Random) -> MadeTable:
    """A Box-Behnken design exported from response-surface software, in run order."""
    kinds = identifiers("Std", "Run")
    kinds |= settings("A:Ethanol (%)", "B:Sonication (min)", "C:Bath (°C)", "D:L/S ratio (mL/g)")
    kinds |= results("TPC (mg GAE/g)", "TFC (mg QE/g)", "DPPH (%)")
    design = shuffled(rng, enumerate(box_behnken(4, 5), 1))
    rows = []
    for run, (standard, (a, b, c, d)) in enumerate(design, 1):
        phenolics = 41 + 3 * a + 2 * b + 4 * c + 2.5 * d - 7 * a * a - 3 * c * c - 2 * b * c
        assays = [noisy(rng, x) for x in (phenolics, 0.3 * phenolics + a, 25 + phenolics)]
        factors = [55 + 25 * a, 25 + 15 * b, 50 + 15 * c, 30 + 10 * d]
        rows.append([standard, run, *factors, *rounded(2, *assays)])
    return MadeTable("TPC (mg GAE/g)", kinds, rows)


def injection_moulding(rng: random.Random) -> MadeTable:
    """A statistics package's worksheet for a two-level factorial with centre points."""
    kinds = identifiers("StdOrder", "RunOrder", "Blocks")
    kinds |= settings("MeltT", "MoldT", "HoldP", "CoolTime", "Resin")
    kinds |= results("Warpage", "PartWt", "Rejects")
    corners = list(product((-1, 1), (-1, 1), (-1, 1), (-1, 1), ("virgin", "regrind")))
    design = corners + [(0, 0, 0, 0, "virgin"), (0, 0, 0, 0, "regrind")] * 2
    rows = []
    for run, (standard, point) in enumerate(shuffled(rng, enumerate(design, 1)), 1):
        melt, mould, hold, cool, resin = point
        warp = 0.6 + 0.07 * melt + 0.05 * mould * hold - 0.12 * hold - 0.1 * cool
        warp = noisy(rng, warp + 0.08 * (resin == "regrind"), 0.07)
        weight = round(rng.gauss(31.4 + 0.3 * hold - 0.1 * melt, 0.06), 1)
        rejects = sum(rng.random() < warp**2 / 6 for _ in range(20))
        factors = [230 + 15 * melt, 45 + 15 * mould, 550 + 150 * hold, 16 + 6 * cool, resin]
        rows.append([standard, run, 1, *factors, round(warp, 3), weight, rejects])
    return MadeTable("Warpage", kinds, rows)


def antibody_polishing(rng: random.Random) -> MadeTable:
    """A face-centred design for a chromatography step, with each run's pattern of levels."""
    kinds = follows("Pattern") | settings("Load (g/L resin)", "Elution pH", "Elution Cond (mS/cm)")
    kinds |= identifiers("Column ID", "LIMS #")
    kinds |= results("Pool pH", "Pool Vol (CV)", "Step Yield", "HMW %", "HCP (ppm)")
    design = [p for p in product((-1, 0, 1), repeat=3) if p.count(0) != 1] + [(0, 0, 0)] * 3
    rows, sample = [], 480210
    for point in shuffled(rng, design):
        load, ph, salt = point
        pattern = "".join(("a0A" if 0 in point else "-0+")[level + 1] for level in point)
        sample += rng.randint(1, 9)
        strength = 0.6 * ph + 0.5 * salt
        row = [pattern, 50 + 20 * load, round(5.5 + 0.3 * ph, 1), 14 + 3 * salt]
        row += [rng.choice(["CEX-07", "CEX-09"]), sample, round(rng.gauss(row[2] - 0.05, 0.03), 2)]
        row += [round(noisy(rng, 4 - 1.4 * strength + 0.4 * load), 1)]
        row += [round(logistic(rng.gauss(2 + strength - 0.2 * load, 0.1)), 3)]
        host_protein = round(noisy(rng, 25 * math.exp(strength + 0.5 * load), 0.2))
        row += [round(noisy(rng, 1 + 0.5 * strength + 0.2 * load, 0.1), 1)]
        rows.append([*row, host_protein if host_protein >= 10 else "<10"])
    return MadeTable("Step Yield", kinds, rows)


def hard_turning(rng: random.Random) -> MadeTable:
    """A Taguchi L27 array with repeated readings, their mean and a signal-to-noise ratio."""
    kinds = identifiers("Exp. No.") | settings("Vc", "f", "ap", "r", "Cooling")
    kinds |= results("Ra1", "Ra2", "Ra3", "Ra", "S/N (dB)", "Fz", "VB")
    rows = []
    for number, (a, b, c) in enumerate(product(range(3), repeat=3), 1):
        speed, feed, depth = (90, 140, 190)[a], (0.08, 0.12, 0.16)[b], (0.15, 0.3, 0.45)[c]
        radius, cooling = (0.4, 0.8, 1.2)[(a + b + c) % 3], (a + 2 * b + c) % 3
        roughness = 0.3 + 32 * feed**2 / radius + 30 / speed - 0.06 * cooling
        readings = [round(noisy(rng, roughness, 0.06), 2) for _ in range(3)]
        signal_to_noise = -10 * math.log10(mean(x * x for x in readings))
        force = round(noisy(rng, 2600 * depth * feed**0.75), 1)
        wear = round(noisy(rng, speed / 900 + depth / 10 - 0.02 * cooling, 0.1), 3)
        row = [number, speed, feed, depth, radius, ("Dry", "Flood", "MQL")[cooling], *readings]
        rows.append([*row, *rounded(3, mean(readings), signal_to_noise), force, wear])
    return MadeTable("Ra", kinds, rows)


def amide_coupling_plates(rng: random.Random) -> MadeTable:
    """A high-throughput reaction screen in well plates, with peak areas and solvent structures."""
    kinds = identifiers("plate_barcode", "well") | settings("activator", "base", "solvent")
    kinds |= identifiers("solvent_cas") | follows("solvent_smiles") | settings("base_eq")
    kinds |= identifiers("scale_umol") | results("area_prod", "area_istd", "prod/IS", "assay_yield")
    activators = {"HATU": 1.5, "T3P": 0.2, "EDC/HOBt": 0, "COMU": 1, "CDI": -2, "TCFH": 0.6}
    bases = {"DIPEA": 0.4, "NMM": 0, "NMI": 0.7, "2,6-lutidine": -0.8}
    solvents = {
        "DMF": ("68-12-2", "CN(C)C=O", 0.5),
        "MeCN": ("75-05-8", "CC#N", 0.3),
        "THF": ("109-99-9", "C1CCOC1", -0.6),
        "EtOAc": ("141-78-6", "CCOC(C)=O", -1),
    }
    rows = []
    for n, point in enumerate(product((1.5, 3, 5), solvents, bases, activators)):
        equivalents, solvent, base, activator = point
        cas, smiles, effect = solvents[solvent]
        drive = activators[activator] + bases[base] + effect + math.log(equivalents / 4)
        standard = round(noisy(rng, 184000, 0.05))
        area = round(standard * max(0, 1.4 * logistic(rng.gauss(drive, 0.5)) - 0.1))
        row = [f"HT00{4417 + n // 96}", f"{'ABCDEFGH'[n % 96 // 12]}{n % 12 + 1}"]
        row += [activator, base, solvent, cas, smiles, equivalents, 2.5, area, standard]
        rows.append([*row, round(area / standard, 4), round(74 * area / standard, 1)])
    return MadeTable("assay_yield", kinds, rows)


def flow_reactor_log(rng: random.Random) -> MadeTable:
    """A self-optimising flow reactor's log, whose unrounded settings close in on an optimum."""
    kinds = identifiers("Timestamp", "Phase") | settings("tau", "equiv", "T_set", "C0")
    kinds |= follows("Q_total") | results("T_meas", "P_bar", "X_SM", "Y_prod", "STY")
    bounds, optimum = [(0.5, 8), (1, 4), (40, 150), (0.1, 0.6)], [3.1, 2.4, 112, 0.45]
    clock, rows = datetime(2023, 5, 9, 9, 12), []
    for n in range(74):
        pull = 0 if n < 16 else min(0.85, n / 70)
        point = [
            pull * best + (1 - pull) * rng.uniform(*limits)
            for best, limits in zip(optimum, bounds, strict=True)
        ]
        tau, equiv, celsius, molar = point
        clock += timedelta(seconds=round(180 * tau) + rng.randint(400, 460))
        conversion = 1 - math.exp(-noisy(rng, tau * equiv * molar * math.exp((celsius - 115) / 35)))
        made = conversion * logistic(rng.gauss((150 - celsius) / 15 - 0.1 * tau, 0.1))
        row = [clock.isoformat(), "LHS" if n < 16 else "BO", *point, 4.2 / tau]
        row += rounded(1, rng.gauss(celsius - 0.6, 0.4), noisy(rng, 9 + 2 / tau, 0.02))
        rows.append([*row, conversion, made, 13400 * made * molar / tau])
    return MadeTable("STY", kinds, rows)


def perovskite_literature(rng: random.Random) -> MadeTable:
    """A compilation of solar cells from papers, with gaps wherever a paper is silent."""
    kinds = identifiers("Ref_ID", "Paper", "Year") | settings("Absorber", "ETL", "HTL")
    kinds |= settings("Antisolvent", "Anneal_temp", "Anneal_time", "Precursor_M")
    kinds |= results("JV_Voc", "JV_Jsc", "JV_FF", "JV_PCE", "T80_h")
    absorbers = {"MAPbI3": 1.08, "FAPbI3": 1.1, "CsFAMAPb(IBr)3": 1.15, "CsPbI2Br": 1.22}
    electron_layers = {"TiO2-c": 0.72, "TiO2-c | TiO2-mp": 0.74, "SnO2": 0.78, "ZnO": 0.66}
    rows = []
    for paper in range(1, 71):
        year, skill = rng.randint(2015, 2023), rng.uniform(0.85, 1)
        absorber, etl = pick(rng, list(absorbers), list(electron_layers))
        htl = rng.choices(["Spiro-MeOTAD", "PTAA", "CuSCN", "none"], [8, 3, 1, 1])[0]
        antisolvent = rng.choice(["CB", "CB", "Toluene", "Diethyl ether", "Anisole", ""])
        minutes, molar = pick(rng, (10, 15, 30, 45, 60, ""), (1.0, 1.2, 1.25, 1.4, "", ""))
        for celsius in rng.sample((70, 90, 100, 110, 120, 150, 160), rng.randint(1, 6)):
            quality = skill * (0.7 + 0.3 * peak(celsius, 100 if absorber == "MAPbI3" else 140, 60))
            voc = round(noisy(rng, absorbers[absorber] - 0.15 * (htl == "none"), 0.025), 2)
            jsc = round(noisy(rng, quality * (16 if absorber == "CsPbI2Br" else 24)), 1)
            fill = round(noisy(rng, electron_layers[etl] * quality**0.4, 0.03), 2)
            row = [len(rows) + 1, f"P{paper:03}", year, absorber, etl, htl, antisolvent, celsius]
            row += [minutes, molar, *with_gaps(rng, 0.06, [voc, jsc, fill])]
            lifetime = with_gaps(rng, 0.8, [int(round(noisy(rng, 700 * quality, 0.8), -1))])
            rows.append([*row, round(voc * jsc * fill, 2), *lifetime])
    return MadeTable("JV_PCE", kinds, rows)


def geopolymer_mixes(rng: random.Random) -> MadeTable:
    """Concrete mix proportions with their ratios, each mix tested at three ages."""
    kinds = identifiers("Mix ID") | settings("FA (kg/m3)", "GGBS (kg/m3)", "SS (kg/m3)")
    kinds |= settings("SH (kg/m3)", "NaOH (M)") | follows("Binder", "SS/SH", "Al/Bi")
    kinds |= settings("Curing", "Age (d)") | results("Slump (mm)", "fc (MPa)", "ft (MPa)")
    rows = []
    for mix in range(1, 39):
        ash, slag = rng.randrange(200, 390, 10), rng.choice((0, 40, 80, 120, 160))
        silicate, hydroxide = rng.randint(95, 150), rng.randint(40, 75)
        molarity, curing = pick(rng, (8, 10, 12, 14), ("Ambient", "Oven 60C"))
        binder = ash + slag
        liquid = (silicate + hydroxide) / binder
        slump = 5 * round(noisy(rng, min(230, 330 * liquid - 0.2 * slag), 0.08) / 5)
        final = (30 + 0.15 * slag + 1.5 * molarity) * (0.4 + 0.6 * peak(liquid, 0.42, 0.25))
        for age in (7, 28, 90):
            strength = noisy(rng, final * age / (age + (7 if curing == "Ambient" else 1)), 0.06)
            tensile = round(noisy(rng, 0.5 * strength**0.5, 0.08), 2) if age == 28 else ""
            row = [f"GPC-{mix}", ash, slag, silicate, hydroxide, molarity, binder]
            row += [*rounded(2, silicate / hydroxide, liquid), curing, age]
            rows.append([*row, slump, round(strength, 1), tensile])
    return MadeTable("fc (MPa)", kinds, rows)


def aluminium_alloys(rng: random.Random) -> MadeTable:
    """An alloy data set: sparse compositions with a balance, heat treatment and tensile tests."""
    kinds = identifiers("Unnamed: 0") | follows("Al")
    kinds |= settings("Zn", "Mg", "Cu", "Si", "Mn", "Cr", "Zr", "Sc", "ST", "AT", "At")
    kinds |= results("YS", "UTS", "El", "HV")
    limits = [(8, 0.7), (3, 1), (2.5, 0.8), (1, 0.5), (0.7, 0.5), (0.25, 0.3), (0.2, 0.4)]
    limits += [(0.3, 0.1)]
    rows = []
    for _ in range(110):
        weights = [round(rng.uniform(0, top), 2) * (rng.random() < used) for top, used in limits]
        zinc, magnesium, copper, silicon, *dispersoids = weights
        solute = 18 * zinc * magnesium**0.5 + 35 * magnesium + 40 * copper + 50 * silicon
        solution = rng.choice((465, 470, 475, 480, 500, 530))
        for _ in range(rng.randint(1, 4)):
            celsius, hours = pick(rng, (100, 120, 140, 160, 175), (2, 6, 8, 12, 24, 48))
            ageing = peak(math.log(hours) + (celsius - 120) / 25, 3.2, 3)
            proof = noisy(rng, 70 + solute * ageing * solution / 480 + 90 * sum(dispersoids))
            row = [len(rows), round(100 - sum(weights), 2), *weights, solution, celsius, hours]
            row += [round(proof), round(proof + noisy(rng, 65, 0.2))]
            row += [round(noisy(rng, 26 * math.exp(-proof / 450), 0.15), 1)]
            rows.append([*row, *with_gaps(rng, 0.55, [round(noisy(rng, 25 + proof / 3.3))])])
    return MadeTable("UTS", kinds, rows)


def lipid_nanoparticles(rng: random.Random) -> MadeTable:
    """A formulation screen with molar shares that add up to 100 and a descriptor of one lipid."""
    kinds = identifiers("LNP") | settings("Helper lipid") | follows("Helper MW")
    kinds |= settings("Ionizable mol%", "Helper mol%", "Chol mol%", "PEG mol%", "N/P", "FRR")
    kinds |= results("Z-Ave (d.nm)", "PdI", "ZP (mV)", "EE%", "RLU", "log RLU")
    helpers = {"DSPC": (790.1, 0), "DOPE": (744.0, 0.5), "DOPC": (786.1, -0.2)}
    rows = []
    for number in range(1, 65):
        helper, charge, ratio = pick(rng, list(helpers), (3, 4.5, 6, 9), (2, 3, 4))
        ionizable, share, peg = pick(rng, (30, 35, 40, 45, 50), (10, 16, 22), (0.5, 1.5, 2.5))
        mass, fusion = helpers[helper]
        trapped = logistic(rng.gauss(0.4 * charge - share / 40, 0.3))
        light = noisy(rng, trapped * 10 ** (4 + fusion + 1.5 * peak(ionizable, 42, 12)), 0.4)
        row = [f"F{number}", helper, mass, ionizable, share, 100 - ionizable - share - peg, peg]
        row += [charge, ratio, round(noisy(rng, 55 + 45 / peg + 50 / ratio, 0.08), 1)]
        row += [round(noisy(rng, 0.08 + share / 300, 0.3), 3), round(rng.gauss(charge - 8, 2), 1)]
        rows.append([*row, round(100 * trapped), f"{light:.2E}", round(math.log10(light), 2)])
    return MadeTable("log RLU", kinds, rows)


def cell_free_buffer(rng: random.Random) -> MadeTable:
    """Rounds of active learning on a cell-free buffer, read in triplicate on a plate reader."""
    kinds = settings("mg_glut", "k_glut", "aa", "spermidine", "3pga", "ntp", "peg8000", "dna")
    kinds |= results("fluo_1", "fluo_2", "fluo_3", "rel_mean", "rel_sd") | identifiers("day")
    highest = (12, 160, 1.5, 1, 30, 1.5, 4, 20)
    best = (0.5, 0.5, 1, 0.3, 0.7, 1, 0.5, 1)
    rows = []
    for day in range(1, 7):
        for _ in range(45):
            # Later rounds keep more of the levels that did well.
            shares = [x if rng.random() < day / 9 else rng.choice((0.1, 0.3, 0.5, 1)) for x in best]
            activity = peak(math.dist(shares, best), 0, 0.9)
            wells = [round(noisy(rng, 400 + 38000 * activity, 0.1)) for _ in range(3)]
            doses = [round(x * top, 2) for x, top in zip(shares, highest, strict=True)]
            rows.append([*doses, *wells, mean(wells) / 9100, stdev(wells) / 9100, day])
    return MadeTable("rel_mean", kinds, rows)


def lipase_screening(rng: random.Random) -> MadeTable:
    """A paper's Plackett-Burman table in coded levels, with fitted values and residuals."""
    kinds = identifiers("Trial") | settings(*(f"X{n}" for n in range(1, 9)))
    kinds |= results("Observed", "Predicted", "Residual")
    generator = [1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]
    design = [(generator[n:] + generator[:n])[:8] for n in range(11)] + [[-1] * 8]
    observed = [round(rng.gauss(48 + 11 * x[0] - 6 * x[3] + 8 * x[5], 3), 2) for x in design]
    effects = [mean(x[j] * y for x, y in zip(design, observed, strict=True)) for j in range(8)]
    rows = []
    for trial, (levels, activity) in enumerate(zip(design, observed, strict=True), 1):
        fitted = mean(observed) + sum(x * b for x, b in zip(levels, effects, strict=True))
        rows.append([trial, *levels, activity, *rounded(2, fitted, activity - fitted)])
    return MadeTable("Observed", kinds, rows)


def gluten_free_bread(rng: random.Random) -> MadeTable:
    """A simplex-lattice flour blend crossed with hydration, with colour and tasting scores."""
    kinds = identifiers("Sample code") | settings("Rice", "Sorghum", "Chickpea", "Water (% fb)")
    kinds |= results("Specific volume", "Hardness (N)", "L*", "a*", "b*", "aw", "Overall liking")
    blends = [(a / 3, b / 3, (3 - a - b) / 3) for a in range(4) for b in range(4 - a)]
    codes, rows = rng.sample(range(101, 1000), 20), []
    for water, (rice, sorghum, chickpea) in product((85, 105), blends):
        volume = 1.9 * rice + 1.6 * sorghum + 2.5 * chickpea + 1.5 * rice * chickpea + water / 300
        colour = [noisy(rng, x) for x in (55 + 22 * rice, 1 + 6 * sorghum, 11 + 17 * chickpea)]
        liking = round(rng.gauss(2.5 + 1.6 * volume - 2 * chickpea**2, 0.3), 1)
        row = [codes.pop(), *rounded(3, rice, sorghum, chickpea), water]
        row += rounded(2, noisy(rng, volume), noisy(rng, 70 / volume**2, 0.1), *colour)
        rows.append([*row, round(rng.gauss(0.92 + water / 2000, 0.004), 2), liking])
    return MadeTable("Overall liking", kinds, rows)


def tablet_ranking(rng: random.Random) -> MadeTable:
    """A formulator's sheet of tablet batches, results first and sorted by dissolution."""
    kinds = identifiers("Batch") | results("Q30", "DT (s)", "Hardness kP", "Friab.", "Capping")
    kinds |= identifiers("API mg") | settings("Filler", "Filler mg", "CCS mg", "MgSt mg")
    kinds |= follows("Core wt") | settings("Main comp. kN", "Turret rpm") | identifiers("Analyst")
    fillers = {"MCC PH102": 1.0, "Lactose SD": 0.7, "Mannitol": 0.6, "DCP": 0.5}
    rows = []
    for number in range(43):
        filler, bulk = pick(rng, list(fillers), (120, 150, 180))
        disintegrant, lubricant = pick(rng, (4, 8, 12), (1, 2, 3))
        force, speed = pick(rng, (6, 9, 12, 15, 18), (20, 35, 50))
        hardness = noisy(rng, fillers[filler] * force * (1.1 - 0.08 * lubricant - speed / 400))
        seconds = noisy(rng, 60 + 150 * hardness / disintegrant + 25 * lubricant, 0.12)
        row = [f"22K{310 + number}", round(rng.gauss(101 * math.exp(-seconds / 1400), 1.5))]
        row += [round(seconds), round(hardness, 1), round(noisy(rng, 2.4 / hardness, 0.2), 2)]
        row += ["Y" if noisy(rng, force * speed, 0.2) > 620 else "N", 50, filler, bulk]
        row += [disintegrant, lubricant, 50 + bulk + disintegrant + lubricant, force, speed]
        rows.append([*row, rng.choice(("QC1", "QC2", "QC4"))])
    return MadeTable("Q30", kinds, sorted(rows, key=lambda row: -row[1]))


def electrolyte_robot(rng: random.Random) -> MadeTable:
    """A dosing robot's electrolytes by weighed mass, each measured over a temperature sweep."""
    kinds = identifiers("experimentID") | settings("temperature") | follows("1000/T")
    kinds |= settings("m_EC", "m_PC", "m_EMC", "m_LiPF6") | follows("molality")
    kinds |= identifiers("channel") | results("R_bulk", "sigma", "fit_chi2")
    rows = []
    for number in range(60):
        ec, pc, emc = rounded(4, rng.uniform(0.5, 3), rng.uniform(0.2, 3), rng.uniform(3, 7))
        salt = round(rng.uniform(0.2, 2.2), 4)
        molality = salt / 0.1519 / (ec + pc + emc)
        room = 26 * molality * math.exp(-molality) * (0.7 + (ec + 0.7 * pc) / (ec + pc + emc))
        for celsius in range(-20, 61, 10):
            inverse = 1000 / (celsius + 273.15)
            sigma = noisy(rng, room * math.exp((1.3 + 0.5 * molality) * (3.354 - inverse)), 0.02)
            row = [f"EL_2106_{number:03}", celsius, round(inverse, 4), ec, pc, emc, salt]
            row += [round(molality, 4), number % 8 + 1, round(4700 / sigma, 2), round(sigma, 5)]
            rows.append([*row, float(f"{noisy(rng, 2e-4, 0.9):.3g}")])
    return MadeTable("sigma", kinds, rows)


def powder_bed_fusion(rng: random.Random) -> MadeTable:
    """Printed metal cubes with energy densities; a cube that failed to build has no readings."""
    kinds = identifiers("Build", "Cube") | settings("P [W]", "v [mm/s]", "h [µm]", "t [µm]")
    kinds |= follows("LED [J/mm]", "VED [J/mm³]") | settings("Scan strategy")
    kinds |= results("Rel. density [%]", "Porosity [%]", "Sa [µm]", "Defect mode")
    rows = []
    for (build, layer), cube in product(enumerate((30, 40, 60), 1), range(1, 26)):
        power, speed = rng.randrange(125, 376, 25), rng.randrange(500, 1501, 100)
        hatch, strategy = pick(rng, (80, 100, 120), ("Stripes", "Chess", "Meander"))
        energy = 1e6 * power / (speed * hatch * layer)
        pores = noisy(rng, 0.1 + 4 * math.log(energy / 70) ** 2, 0.2)
        mode = "none" if pores < 0.6 else "LoF" if energy < 70 else "keyhole"
        readings = [*rounded(2, 100 - pores, pores, noisy(rng, 4 + layer / 8 + pores, 0.1)), mode]
        row = [build, cube, power, speed, hatch, layer, round(power / speed, 3), round(energy, 1)]
        rows.append([*row, strategy, *(readings if 22 < energy < 170 else [""] * 4)])
    return MadeTable("Rel. density [%]", kinds, rows)


def quantum_dot_trials(rng: random.Random) -> MadeTable:
    """A Bayesian optimisation library's trials: its books, then metrics, then parameters."""
    kinds = identifiers("trial_index", "arm_name", "trial_status", "generation_method")
    kinds |= results("fwhm", "peak_nm", "plqy")
    kinds |= settings("cs_pb", "oa_frac", "inj_temp", "growth_s", "n_washes")
    rows = []
    for n in range(48):
        ratio, acid = rng.uniform(0.15, 1), min(0.8, max(0.2, rng.gauss(0.55, 0.2)))
        celsius = rng.uniform(120, 200) if n < 10 else min(200, rng.gauss(172, 14))
        seconds, washes = rng.randint(3, 90), rng.randint(1, 3)
        quality = peak(celsius, 170, 45) * peak(ratio, 0.35, 0.8) * peak(acid, 0.55, 0.5)
        metrics = [noisy(rng, 30 - 12 * quality + seconds / 25)]
        metrics += [round(rng.gauss(455 + 0.3 * celsius + math.log(seconds), 1))]
        metrics += [noisy(rng, quality * 0.88**washes)]
        row = [n, f"{n}_0", "COMPLETED" if n < 45 else "RUNNING", "Sobol" if n < 10 else "BoTorch"]
        row += metrics if n < 45 else [""] * 3
        rows.append([*row, ratio, acid, celsius, seconds, washes])
    return MadeTable("plqy", kinds, rows)


def training_sweep(rng: random.Random) -> MadeTable:
    """An experiment tracker's export of a sweep, where only one optimiser has a momentum."""
    kinds = identifiers("Name", "Created") | results("Runtime") | identifiers("Sweep")
    kinds |= settings("batch_size", "dropout", "hidden", "lr", "momentum", "optimizer", "wd")
    kinds |= follows("n_params") | results("best_epoch", "train/loss", "val/acc", "val/loss")
    clock, rows = datetime(2024, 2, 19, 18, 3), []
    for _ in range(130):
        batch, width = pick(rng, (32, 64, 128, 256), (128, 256, 512, 1024))
        optimiser, decay = pick(rng, ("adam", "adamw", "sgd"), (0, 1e-05, 0.0001, 0.001))
        dropout, rate = rng.uniform(0, 0.6), 10 ** rng.uniform(-5, -1)
        momentum = rng.choice((0.8, 0.9, 0.95, 0.99)) if optimiser == "sgd" else ""
        fit = peak(math.log10(rate), -1.7 if optimiser == "sgd" else -3.2, 1.8)
        loss = noisy(rng, 2.2 - 1.7 * fit + (dropout - 0.25) ** 2 + 12 / width + 20 * decay)
        seconds = round(noisy(rng, 200 + 40 * width / batch, 0.1))
        clock += timedelta(seconds=seconds + 9)
        row = [f"{rng.getrandbits(32):08x}", f"{clock.isoformat()}.000Z", seconds, "k3x9q1vd"]
        row += [batch, dropout, width, rate, momentum, optimiser, decay, width * (width + 796) + 10]
        row += [min(30, round(noisy(rng, 34 - 18 * fit, 0.2))), noisy(rng, loss * (0.6 + dropout))]
        rows.append([*row, round(noisy(rng, math.exp(-0.3 * loss**2), 0.01), 4), loss])
    return MadeTable("val/acc", kinds, rows[::-1])


def wheat_field_trial(rng: random.Random) -> MadeTable:
    """An agronomy trial in randomised blocks, with treatment numbers and NA for lost plots."""
    kinds = identifiers("plot", "rep", "row", "col", "trt") | settings("gen", "nitro", "seedrate")
    kinds |= results("yield", "tkw", "protein", "lodging")
    cultivars = {"G01": 0, "G02": 0.5, "G03": -0.4, "G04": 0.9}
    treatments = list(enumerate(product(cultivars, (0, 60, 120, 180), (200, 350)), 1))
    rows = []
    for block in range(1, 4):
        soil = rng.gauss(0, 0.3)
        for n, (number, (cultivar, nitrogen, seeds)) in enumerate(shuffled(rng, treatments)):
            grain = 3.5 + cultivars[cultivar] + soil + 4 * peak(nitrogen, 160, 140) + seeds / 700
            harvest = [round(noisy(rng, grain, 0.06), 2), round(noisy(rng, 47 - seeds / 70), 1)]
            harvest += [round(noisy(rng, 9.5 + nitrogen / 50), 1)]
            harvest += [max(1, round(rng.gauss(nitrogen * seeds / 14000, 0.8)))]
            row = [100 * block + n + 1, f"R{block}", 4 * block - 3 + n // 8, n % 8 + 1, number]
            row += [cultivar, nitrogen, seeds]
            rows.append(row + (["NA"] * 4 if rng.random() < 0.04 else harvest))
    return MadeTable("yield", kinds, rows)


def enzyme_variants(rng: random.Random) -> MadeTable:
    """A four-site saturation library with sequencing counts before and after selection."""
    kinds = follows("Variant") | settings("AA47", "AA112", "AA115", "AA203") | follows("HD")
    kinds |= results("Count input", "Count selected", "Fitness")
    residues, parent = "ACDEFGHIKLMNPQRSTVWY", "LFSY"
    effects = [{aa: 0 if aa == old else rng.gauss(-0.7, 0.8) for aa in residues} for old in parent]
    variants = {
        "".join(rng.choice(residues) if rng.random() < 0.7 else old for old in parent)
        for _ in range(520)
    }
    rows = []
    for variant in sorted(variants | {parent}):
        distance = sum(new != old for new, old in zip(variant, parent, strict=True))
        fitness = math.exp(sum(site[aa] for site, aa in zip(effects, variant, strict=True)))
        before = 10 + round(noisy(rng, 300, 0.9))
        after = round(noisy(rng, before * fitness * 1.8, 0.2))
        rows.append([variant, *variant, distance, before, after, round(after / before / 1.8, 6)])
    return MadeTable("Fitness", kinds, rows)


def methanol_catalysts(rng: random.Random) -> MadeTable:
    """Catalyst tests with the measured surface area between the recipe and the conditions."""
    kinds = identifiers("Cat. no") | settings("Support", "Cu wt%", "Promoter", "Promoter wt%")
    kinds |= settings("Tcalc") | results("SBET") | settings("T (°C)") | follows("T (K)")
    kinds |= settings("p (MPa)", "GHSV") | results("X CO2", "S MeOH", "S CO", "Y MeOH", "C bal")
    supports = {"Al2O3": (190, 0), "ZrO2": (75, 0.7), "CeO2": (55, 0.4), "SiO2": (310, -0.4)}
    promoters = {"-": 0, "Zn": 0.12, "Ga": 0.08, "In": 0.05, "La": 0.03}
    rows = []
    for number in range(1, 33):
        support, copper, promoter = pick(rng, list(supports), (5, 10, 20, 30), list(promoters))
        loading = "-" if promoter == "-" else rng.choice((1, 2.5, 5, 10))
        boost = 0 if promoter == "-" else promoters[promoter] * loading
        calcined, pressure, flow = pick(rng, (350, 450, 550), (2, 3, 5), (3000, 6000, 12000))
        bare_area, basicity = supports[support]
        area = round(noisy(rng, bare_area * (1 - copper / 90) * 400 / calcined, 0.1))
        for celsius in (200, 225, 250, 275):
            rate = (copper * pressure * 100 / flow) ** 0.5 * math.exp((celsius - 250) / 40)
            converted = noisy(rng, 28 * (1 - math.exp(-0.4 * rate * (1 + boost))))
            selective = 100 * logistic(rng.gauss((235 - celsius) / 35 + basicity + boost, 0.15))
            row = [number, support, copper, promoter, loading, calcined, area, celsius]
            row += [celsius + 273.15, pressure, flow]
            row += rounded(1, converted, selective, 100 - selective, converted * selective / 100)
            rows.append([*row, round(rng.gauss(99, 1), 1)])
    return MadeTable("Y MeOH", kinds, rows)


def electrospinning_notebook(rng: random.Random) -> MadeTable:
    """A hand-kept lab sheet that changes one or two things a run and notes the room's humidity."""
    kinds = identifiers("date", "who") | settings("PCL %w/v", "CHCl3:DMF", "kV", "gap cm", "mL/h")
    kinds |= follows("kV/cm") | results("room RH", "dia nm", "+/-", "beads?") | identifiers("obs")
    levels = [(8, 10, 12, 14, 15), ("9:1", "4:1", "7:3"), (10, 12, 14, 15, 17.5, 20, 22)]
    levels += [(10, 12, 15, 18, 20), (0.3, 0.5, 0.8, 1, 1.5)]
    notes = [""] * 9 + ["new bottle", "tip clogged twice", "redo SEM", "foil came loose"]
    point, day, rows = pick(rng, *levels), datetime(2022, 10, 3), []
    for n in range(52):
        for factor in rng.sample(range(5), rng.randint(1, 2)):
            point[factor] = rng.choice(levels[factor])
        polymer, solvent, volts, gap, feed = point
        day += timedelta(days=rng.choice((0, 0, 0, 1, 2, 7)))
        width = 5 * polymer**2 * (feed * gap / volts) ** 0.3 * (1.3 if solvent == "9:1" else 1)
        width = noisy(rng, width, 0.12)
        fibres = [round(width), round(noisy(rng, width / 4, 0.3)), "yes" if width < 420 else "no"]
        row = [f"{day:%d/%m/%y}", "op1" if n < 31 else "op2", *point, round(volts / gap, 2)]
        row += [rng.randint(31, 58), *(fibres if rng.random() > 0.1 else ["n/a"] * 3)]
        rows.append([*row, rng.choice(notes)])
    return MadeTable("dia nm", kinds, rows)


def heat_sink_design_points(rng: random.Random) -> MadeTable:
    """A simulation package's Latin hypercube, with inputs and outputs numbered alike."""
    kinds = identifiers("Name") | settings("P1", "P2", "P3") | results("P4", "P5")
    kinds |= settings("P7") | results("P8")
    bounds, count = [(0.6, 2.4), (15, 45), (1.5, 5), (0.5, 4)], 90
    strata = [
        shuffled(rng, (low + (high - low) * (n + 0.5) / count for n in range(count)))
        for low, high in bounds
    ]
    rows = []
    for n, (thickness, height, gap, velocity) in enumerate(zip(*strata, strict=True)):
        fins = int(80 / (thickness + gap))
        resistance = noisy(rng, 0.1 + 260 / (fins * height * velocity**0.6 * gap**0.3), 0.01)
        drop = noisy(rng, 14 * velocity**1.6 * (1 + thickness / gap) / gap, 0.01)
        row = [f"DP {n}", *rounded(6, thickness, height, gap, 298.15 + 45 * resistance, drop)]
        rows.append([*row, *rounded(6, velocity, noisy(rng, 45 / resistance / fins, 0.01))])
    return MadeTable("P4", kinds, rows)


def sputter_logbook(rng: random.Random) -> MadeTable:
    """A German coating logbook for a transparent conductor, with a wear counter for the target."""
    kinds = identifiers("Probe", "Datum", "Target-kWh") | results("Basisdruck [mbar]")
    kinds |= settings("Leistung [W]", "Druck [Pa]", "O2 [sccm]", "Heizer [°C]", "Dauer [s]")
    kinds |= results("U_Bias [V]", "Dicke [nm]", "Rsq [Ohm]", "rho [µOhm cm]", "T550 [%]")
    used, rows = 41.0, []
    for n in range(68):
        power, pressure = pick(rng, (80, 100, 150, 200), (0.3, 0.5, 0.8, 1.2))
        oxygen, heater = pick(rng, (0, 0.1, 0.2, 0.3, 0.5, 0.8), (25, 25, 150, 250, 300))
        seconds = rng.choice((300, 600, 600, 900, 1200))
        used += power * (seconds + 600) / 3.6e6
        thickness = noisy(rng, power * seconds / 700 / (1 + 0.3 * pressure))
        resistivity = noisy(rng, (900 - 2 * heater) * (1 + 9 * (oxygen - 0.25) ** 2), 0.1)
        clear = rng.gauss(89 - 9 * math.exp(-5 * oxygen) - thickness / 80, 0.8)
        row = [f"ITO-{n + 112}", f"{datetime(2021, 3, 1) + timedelta(days=n // 3):%d.%m.%Y}"]
        row += [round(used, 2), f"{noisy(rng, 4e-7, 0.5):.1E}", power, pressure, oxygen, heater]
        row += [seconds, round(noisy(rng, -11 * power**0.5 / pressure**0.1)), round(thickness)]
        rows.append([*row, *rounded(1, 10 * resistivity / thickness, resistivity, clear)])
    return MadeTable("rho [µOhm cm]", kinds, rows)


def framework_crystallisation(rng: random.Random) -> MadeTable:
    """A clean benchmark set of syntheses, with a one-hot modulator and a score from 0 to 4."""
    kinds = settings("metal_mM", "linker_mM", "mod_acetic", "mod_formic", "mod_benzoic", "mod_eq")
    kinds |= settings("water_frac", "temperature", "time") | results("crystallinity")
    rows = []
    for _ in range(180):
        metal, linker = rounded(1, rng.uniform(10, 90), rng.uniform(10, 90))
        modulator, equivalents = rng.randrange(3), rng.randint(5, 120)
        water = round(rng.uniform(0, 0.2), 3)
        celsius, hours = rng.randint(80, 150), rng.choice((6, 12, 24, 48, 72))
        order = peak(math.log(linker / metal), 0.2, 1.5)
        order *= peak(equivalents, (80, 60, 35)[modulator], 70)
        order *= logistic((celsius - 125) / 15 + math.log(hours) - 1.5 + 5 * water)
        score = min(4, max(0, round(rng.gauss(4.4 * order, 0.4))))
        row = [metal, linker, *(int(modulator == n) for n in range(3)), equivalents]
        rows.append([*row, water, celsius, hours, score])
    return MadeTable("crystallinity", kinds, rows)


def dye_adsorption(rng: random.Random) -> MadeTable:
    """Batch adsorption studied one factor at a time around a base case, in duplicate."""
    kinds = identifiers("Series", "Replicate") | settings("pH", "Dose (g/L)", "Ci (mg/L)")
    kinds |= settings("t (min)", "Temp") | results("Abs 664", "Ce (mg/L)", "qe (mg/g)", "R%")
    base = {"pH": 7, "dose": 1, "isotherm": 50, "kinetics": 120, "thermo": 25}
    sweeps = {
        "pH": (2, 3, 4, 5, 6, 7, 8, 9, 10),
        "dose": (0.2, 0.5, 1, 1.5, 2, 3),
        "isotherm": (10, 25, 50, 100, 150, 200, 300),
        "kinetics": (5, 10, 15, 30, 45, 60, 90, 120, 180),
        "thermo": (25, 35, 45),
    }
    rows = []
    for series, levels in sweeps.items():
        for level, replicate in product(levels, (1, 2)):
            point = list((base | {series: level}).values())
            ph, dose, initial, minutes, celsius = point
            uptake = 14 * dose * logistic(ph - 5) * minutes / (minutes + 40) * celsius / initial
            left = initial / (1 + noisy(rng, uptake, 0.08))
            removed = rounded(2, left, (initial - left) / dose, 100 * (1 - left / initial))
            rows.append([series, replicate, *point, round(0.0095 * left + 0.004, 3), *removed])
    return MadeTable("R%", kinds, rows)


def raft_polymerisation(rng: random.Random) -> MadeTable:
    """A paper's short table of polymerisations, with footnote marks and undetermined values."""
    kinds = identifiers("entry") | settings("monomer", "[M]/[CTA]", "[I]/[CTA]", "solvent", "t/h")
    kinds |= results("conv.b (%)", "Mn,th c", "Mn,SEC d", "Đ d")
    monomers = {"MMA": (100.12, 0.25), "BA": (128.17, 0.6), "St": (104.15, 0.06)}
    rows = []
    for monomer, (mass, rate) in monomers.items():
        for _ in range(6):
            target, initiator = pick(rng, (50, 100, 100, 200, 400), (0.1, 0.1, 0.2, 0.33))
            solvent, hours = pick(rng, ("dioxane", "dioxane", "toluene", "bulk"), (2, 4, 8, 16, 24))
            progress = rate * hours * initiator**0.5 * (1.6 if solvent == "bulk" else 1)
            conversion = min(99, round(100 * (1 - math.exp(-noisy(rng, progress, 0.12)))))
            theory = 280 + mass * target * conversion / 100
            dispersity = round(rng.gauss(1.06 + 0.4 * initiator + target / 4000, 0.025), 2)
            chromatography = [int(round(noisy(rng, theory, 0.1), -2)), dispersity]
            entry = f"{len(rows) + 1}{'e' if solvent == 'bulk' else ''}"
            row = [entry, monomer, target, initiator, solvent, hours, conversion]
            row += [int(round(theory, -2))]
            rows.append(row + (chromatography if conversion >= 10 else ["n.d."] * 2))
    return MadeTable("conv.b (%)", kinds, rows)


TABLES = [
    peel_extraction,
    injection_moulding,
    antibody_polishing,
    hard_turning,
    amide_coupling_plates,
    flow_reactor_log,
    perovskite_literature,
    geopolymer_mixes,
    aluminium_alloys,
    lipid_nanoparticles,
    cell_free_buffer,
    lipase_screening,
    gluten_free_bread,
    tablet_ranking,
    electrolyte_robot,
    powder_bed_fusion,
    quantum_dot_trials,
    training_sweep,
    wheat_field_trial,
    enzyme_variants,
    methanol_catalysts,
    electrospinning_notebook,
    heat_sink_design_points,
    sputter_logbook,
    framework_crystallisation,
    dye_adsorption,
    raft_polymerisation,
]
