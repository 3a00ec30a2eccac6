"""The tables that the drafts' evidence was weighed on."""

import itertools
import math

from made_tables.base import MadeTable

KINDS = {"s": "setting", "r": "result", "i": "identifier", "f": "follows"}
LIGANDS = {
    "PPh3": ("603-35-0", "c1ccc(cc1)P(c1ccccc1)c1ccccc1", 145, 2068.9),
    "PCy3": ("2622-14-2", "C1CCC(CC1)P(C1CCCCC1)C1CCCCC1", 170, 2056.4),
    "PMe3": ("594-09-2", "CP(C)C", 118, 2064.1),
    "PtBu3": ("13716-12-6", "CC(C)(C)P(C(C)(C)C)C(C)(C)C", 182, 2056.1),
    "PEt3": ("554-70-1", "CCP(CC)CC", 132, 2061.7),
}


def made(goal, columns, rows):
    """`columns` is like `s:time | r:yield`, with the first letter of each one's kind."""
    pairs = (one.strip().split(":", 1) for one in columns.split("|"))
    return MadeTable(goal, {name: KINDS[kind] for kind, name in pairs}, [list(r) for r in rows])


def bell(x, centre, width):
    return math.exp(-(((x - centre) / width) ** 2))


def coupling_screen(rng):
    """A full factorial on plates, with other names and numbers for its ligands."""
    columns = (
        "i:Rxn | i:Plate | i:Pos | s:Ligand | i:Ligand CAS | f:Ligand SMILES | s:Base | "
        "s:Solvent | s:Conc (M) | r:Area ratio | r:Yield"
    )
    levels = [LIGANDS, ["KOAc", "CsF", "K3PO4", "Et3N"], ["DMF", "THF", "MeCN"], [0.05, 0.1, 0.2]]
    effect = {label: rng.uniform(0.3, 1) for level in levels for label in level}
    rows = []
    for n, labels in enumerate(itertools.product(*levels)):
        value = max(100 * math.prod(map(effect.get, labels)) + rng.gauss(0, 3), 0)
        place = [n + 1, f"HT-{n // 96 + 11}", f"{'ABCDEFGH'[n % 96 // 12]}{n % 12 + 1}"]
        results = [round(value / 61 * rng.gauss(1, 0.03), 3), round(value, 1)]
        rows.append([*place, labels[0], *LIGANDS[labels[0]][:2], *labels[1:], *results])
    return made("Yield", columns, rows)


def concrete_by_age(rng):
    """Named mixes, each tested at several ages."""
    columns = (
        "i:Mix | s:OPC | s:GGBS | f:Binder | s:Water | f:w/b | s:SP | s:Age | r:fc | r:Density"
    )
    rows = []
    for mix in range(30):
        cement, slag, water = (
            rng.randrange(220, 480),
            rng.randrange(0, 200),
            rng.randrange(140, 210),
        )
        ratio, plasticiser = water / (cement + slag), round(rng.uniform(0, 9), 1)
        for age in (3, 7, 28, 90):
            strength = round(6 / ratio * age**0.27 + rng.gauss(0, 2), 2)
            density = round(2500 - water * 0.8 + rng.gauss(0, 12))
            recipe = [cement, slag, cement + slag, water, round(ratio, 2), plasticiser, age]
            rows.append([f"C{mix + 1}", *recipe, strength, density])
    return made("fc", columns, rows)


def cell_free_readings(rng):
    """Three raw readings of each recipe, with what is computed from them."""
    columns = "s:Mg | s:K | s:PEG | s:NTP | r:F1 | r:F2 | r:F3 | r:F avg | r:rel | i:cycle"
    rows = []
    for n in range(48):
        mg, k, peg = rng.randrange(1, 6) * 2, rng.randrange(2, 9) * 20, rng.randrange(0, 9) / 2
        ntp = round(rng.uniform(0.2, 2), 2)
        level = 200 + 9000 * bell(mg, 6, 4) * bell(k, 90, 80) * ntp
        raw = [round(level * rng.gauss(1, 0.1)) for _ in range(3)]
        mean = sum(raw) / 3
        rows.append([mg, k, peg, ntp, *raw, round(mean, 1), round(mean / 4100, 3), n // 12 + 1])
    return made("rel", columns, rows)


def composite_design(rng):
    """The output of design software, with coded levels beside the real ones."""
    columns = (
        "i:Std | i:RunOrder | f:A | f:B | f:C | s:Temp | s:Time | s:EtOH | r:TPC | r:DPPH | "
        "r:Solids"
    )
    design = [*itertools.product((-1, 1), repeat=3), *[(0, 0, 0)] * 5]
    design += [tuple(1.68 * s * (j == k) for j in range(3)) for k in range(3) for s in (-1, 1)]
    order = rng.sample(range(1, len(design) + 1), len(design))
    rows = []
    for n, (a, b, c) in enumerate(design):
        tpc = 40 + 5 * a + 3 * b - 4 * c * c + rng.gauss(0, 1)
        results = [tpc, 30 + 0.8 * tpc + rng.gauss(0, 3), 12 + b - c + rng.gauss(0, 0.5)]
        real = [round(50 + 10 * a, 1), round(30 + 10 * b, 1), round(60 + 15 * c, 1)]
        rows.append([n + 1, order[n], a, b, c, *real, *(round(one, 2) for one in results)])
    return made("TPC", columns, sorted(rows, key=lambda row: row[1]))


def latin_hypercube(rng):
    """A simulation on a space-filling design, with three outputs."""
    columns = "s:x1 | s:x2 | s:x3 | s:x4 | s:x5 | r:mass | r:f1 | r:stress"
    rows = []
    for _ in range(80):
        x = [rng.uniform(1, 3) for _ in range(5)]
        outputs = [x[0] * x[1] + x[2] ** 2, math.sin(x[0]) + x[3] / x[1], 90 / x[0] / x[4] + x[2]]
        rows.append([round(one, 5) for one in x + outputs])
    return made("stress", columns, rows)


def flow_optimisation(rng):
    """The log of a self-optimising reactor, whose runs crowd together as it goes on."""
    columns = "i:Experiment | i:Stamp | s:tR/min | s:Equiv | s:Conc/M | s:T/C | r:STY | r:E-factor"
    rows = []
    for n in range(60):
        spread = 0.5 if n < 20 else 0.15
        u = [min(max(rng.gauss(0.5 if n < 20 else c, spread), 0), 1) for c in (0.2, 0.7, 0.9, 0.8)]
        time, equiv, conc, heat = 0.5 + 1.5 * u[0], 1 + 4 * u[1], 0.1 + 0.4 * u[2], 30 + 90 * u[3]
        made_share = 1 - math.exp(-time * equiv * conc * heat / 90)
        results = [9000 * made_share * conc / time * rng.gauss(1, 0.03), equiv + 3 / made_share]
        numbers = [round(one, 3) for one in (time, equiv, conc, heat, *results)]
        rows.append([n + 1, 1_700_000_000 + n * 900 + rng.randrange(200), *numbers])
    return made("STY", columns, rows)


def results_first(rng):
    """The responses stand before the factors, as in many statistics packages."""
    columns = "r:thick | r:unif | s:gap | s:power | s:gas | s:pressure | i:wafer"
    rows = []
    for n, (gap, power, gas, pressure) in enumerate(
        itertools.product((0.8, 1.2), (275, 300, 325), ("C2F6", "CF4"), (450, 550))
    ):
        thick = 2 * power - 150 * gap + 40 * (gas == "CF4") + rng.gauss(0, 15)
        uniformity = round(3 + pressure / 200 + gap + rng.gauss(0, 0.4), 2)
        rows.append([round(thick), uniformity, gap, power, gas, pressure, f"W{4100 + 3 * n}"])
    return made("thick", columns, rows)


def sparse_characterisation(rng):
    """Some properties were measured only for the promising samples."""
    columns = (
        "i:Sample | i:Made | s:Precursor (M) | s:Spin (rpm) | s:Anneal (C) | s:Antisolvent | "
        "r:Roughness (nm) | r:Voc (V) | r:Jsc | r:PCE | r:T80 (h) | i:Who"
    )
    rows = []
    for n in range(70):
        conc, spin = rng.randrange(8, 16) / 10, rng.randrange(2, 7) * 1000
        heat, antisolvent = rng.randrange(8, 16) * 10, rng.choice(["CB", "EA", "toluene"])
        voc = 0.85 + 0.3 * bell(heat, 110, 40) + rng.gauss(0, 0.02)
        jsc = 14 + 9 * bell(conc / spin**0.5, 0.02, 0.01) + rng.gauss(0, 0.7)
        pce = round(voc * jsc * rng.gauss(0.75, 0.03), 2)
        rough = round(rng.uniform(6, 30), 1) if n % 7 == 0 else ""
        life = rng.randrange(100, 900) if pce > 17.5 else ""
        first = [f"PV_{n + 201}", f"{n // 5 + 1:02}.03.2026", conc, spin, heat, antisolvent]
        rows.append(
            [*first, rough, round(voc, 3), round(jsc, 2), pce, life, "AB" if n < 30 else "CD"]
        )
    return made("PCE", columns, rows)


def literature_catalysts(rng):
    """Rows gathered from papers, each of which varied one or two things."""
    columns = (
        "i:Paper | s:Metal | s:wt% | s:Support | s:Tcalc | s:T | s:P | s:GHSV | r:X | r:S | r:STY"
    )
    rows = []
    for paper in range(30):
        metal, support = rng.choice(["Cu", "Pd", "In", "Zn"]), rng.choice(["ZrO2", "CeO2", "Al2O3"])
        calcined, pressure = rng.choice([300, 350, 400, 500]), rng.choice([2, 3, 5])
        flow = rng.choice([2400, 6000, 9000, 12000, 24000])
        for load in rng.sample([1, 2.5, 5, 8.3, 10, 12.4, 20, 30], rng.randint(1, 3)):
            for heat in rng.sample(range(200, 340, 20), rng.randint(1, 3)):
                x = (
                    heat
                    / 30
                    * load**0.2
                    * pressure**0.4
                    * rng.gauss(1, 0.15)
                    * (6000 / flow) ** 0.3
                )
                s = min(130 - heat / 4 + rng.gauss(0, 7), 100)
                first = [f"Ref. {paper + 1} ({2005 + paper % 17})", metal, load, support, calcined]
                results = [round(x, 1), round(s, 1), round(x * s * flow / 3e7, 3)]
                rows.append([*first, heat, pressure, flow, *results])
    return made("STY", columns, rows)


def coating_mixture(rng):
    """A mixture with a process setting, a graded result and two measured ones."""
    columns = (
        "i:Formulation | s:Resin | s:Hardener | s:Filler | s:Diluent | s:Cure | r:Viscosity | "
        "r:Gloss | r:Cracked"
    )
    rows = []
    for n in range(28):
        hardener, filler, diluent = rng.randint(15, 30), rng.randint(0, 25), rng.randint(2, 12)
        cure = rng.choice([60, 80, 100])
        viscosity = round(900 * math.exp(filler / 14 - diluent / 8) * rng.gauss(1, 0.05))
        gloss = round(92 - filler * 1.4 + cure / 20 + rng.gauss(0, 2), 1)
        amounts = [100 - hardener - filler - diluent, hardener, filler, diluent]
        rows.append([f"F{n + 1}", *amounts, cure, viscosity, gloss, "yes" if filler > 17 else "no"])
    return made("Gloss", columns, rows)


def selectivities(rng):
    """The products' shares sum to 100, as a mixture's amounts would."""
    columns = "s:Potential | s:Electrolyte | s:Flow | r:j | r:H2 | r:CO | r:HCOOH | r:C2H4"
    rows = []
    for potential, salt, flow in itertools.product(
        (-0.7, -0.8, -0.9, -1.0, -1.1), ("KHCO3", "KOH", "KCl"), (5, 10, 20)
    ):
        parts = [rng.uniform(1, 2), (2 + potential) * rng.uniform(1, 2), rng.uniform(0.3, 1)]
        parts.append(potential**4 * rng.uniform(2, 3))
        shares = [round(100 * part / sum(parts), 1) for part in parts]
        rows.append(
            [potential, salt, flow, round(90 * potential**3 * rng.gauss(1, 0.1), 1), *shares]
        )
    return made("C2H4", columns, rows)


def described_ligands(rng):
    """Numbers that describe a label, which are no settings."""
    columns = "i:Entry | s:L | f:cone | f:TEP | s:Pd mol% | s:T | r:conv. | r:l/b"
    rows = []
    for n in range(40):
        ligand, load, heat = rng.choice(list(LIGANDS)), rng.choice([1, 2, 5]), rng.choice([60, 80])
        cone, tep = LIGANDS[ligand][2:]
        conversion = min(round(load * heat / 5 + cone / 8 + rng.gauss(0, 6)), 100)
        told = ">99" if conversion > 99 else conversion
        rows.append(
            [n + 1, ligand, cone, tep, load, heat, told, round(cone / 40 + rng.random(), 1)]
        )
    return made("l/b", columns, rows)


def candidate_molecules(rng):
    """One row for each molecule, with computed properties."""
    columns = "s:Compound | i:Vendor code | f:smiles | f:MW | f:logP | f:TPSA | r:pIC50"
    rows = []
    for n, (chain, end) in enumerate(itertools.product(range(1, 9), ("O", "N", "Cl", "C(=O)O"))):
        name = f"{['hydroxy', 'amino', 'chloro', 'carboxy'][n % 4]}-C{chain}-benzene"
        log_p = 1 + 0.45 * chain + rng.gauss(0, 0.4)
        numbers = [78 + 14.03 * chain + 9.7 * len(end) + n % 4, log_p, rng.uniform(0, 60)]
        numbers.append(4 + log_p / 2 + rng.gauss(0, 0.4))
        structure = f"c1ccccc1{'C' * chain}{end}"
        rows.append(
            [name, f"Z{rng.randrange(10**7, 10**8)}", structure, *(round(x, 2) for x in numbers)]
        )
    return made("pIC50", columns, rows)


def fermentation_replicates(rng):
    """Each medium in triplicate, with a number for the flask."""
    columns = (
        "i:Medium | i:Flask | s:Glucose g/L | s:YE g/L | s:pH | s:rpm | r:OD600 | r:Final pH | "
        "r:Titer"
    )
    rows = []
    for medium in range(16):
        sugar, extract = round(rng.uniform(10, 60), 1), round(rng.uniform(1, 15), 1)
        ph, speed = rng.choice([5.5, 6, 6.5, 7]), rng.choice([150, 200, 250])
        for flask in (1, 2, 3):
            density = sugar**0.5 * extract**0.4 * rng.gauss(1, 0.06)
            titer = density * bell(ph, 6.2, 1) * speed / 90 * rng.gauss(1, 0.08)
            results = [
                round(one, 2) for one in (density, ph - sugar / 50 + rng.gauss(0, 0.1), titer)
            ]
            rows.append([f"Med-{medium + 1}", flask, sugar, extract, ph, speed, *results])
    return made("Titer", columns, rows)


def small_notebook(rng):
    """Ten rows from a notebook, with units in the cells and remarks."""
    columns = "i:# | s:Cat. | s:Solvent | s:Temp | s:t | r:dr | r:Isolated | i:Remarks"
    rows = []
    for n in range(10):
        heat, hours = rng.choice([0, 25, 40]), rng.choice([2, 6, 24])
        labels = [rng.choice(["3a", "3b", "3c"]), rng.choice(["DCM", "THF"])]
        results = [round(rng.uniform(1.5, 12), 1), f"{round(25 + heat + hours + rng.gauss(0, 6))}%"]
        remark = {2: "turned brown", 7: "slow addition"}.get(n, "")
        rows.append([n + 1, *labels, f"{heat} °C", f"{hours} h", *results, remark])
    return made("Isolated", columns, rows)


def printer_log(rng):
    """A machine's log, with readings of its sensors between the settings and the result."""
    columns = (
        "i:job | i:printer serial | s:nozzle | f:nozzle K | s:layer | s:speed | s:infill | "
        "s:pattern | r:print min | r:mass g | r:UTS | r:elong"
    )
    rows = []
    for _ in range(60):
        heat, layer = rng.randrange(190, 245, 5), rng.choice([0.1, 0.15, 0.2, 0.3])
        speed, infill = rng.choice([40, 60, 120]), rng.randrange(10, 100, 10)
        recipe = [heat, heat + 273.15, layer, speed, infill, rng.choice(["grid", "gyroid"])]
        results = [
            round((20 + infill) * 9 / layer / speed * rng.gauss(1, 0.03)),
            round(4 + infill / 12 + rng.gauss(0, 0.2), 2),
            round(10 + infill / 5 + 8 * bell(heat, 215, 20) + rng.gauss(0, 2)),
            round(1 + layer * 5 + rng.gauss(0, 0.3), 1),
        ]
        rows.append([f"{rng.getrandbits(32):08x}", "SN-2291", *recipe, *results])
    return made("UTS", columns, rows)


def alloys(rng):
    """Compositions with empty cells for absent elements, and a name made from them."""
    columns = "i:Alloy | s:Al | s:Co | s:Cr | s:Fe | s:Ni | s:Ti | f:VEC | s:Route | r:Phase | r:HV"
    valence = {"Al": 3, "Co": 9, "Cr": 6, "Fe": 8, "Ni": 10, "Ti": 4}
    rows = []
    for _ in range(90):
        present = sorted(rng.sample(list(valence), rng.randint(4, 5)))
        cuts = [0, *sorted(rng.sample(range(5, 100, 5), len(present) - 1)), 100]
        amounts = dict(zip(present, (b - a for a, b in itertools.pairwise(cuts)), strict=True))
        vec = sum(valence[name] * amount for name, amount in amounts.items()) / 100
        name = "".join(f"{element}{amount}" for element, amount in amounts.items())
        cells = [amounts.get(element, "") for element in valence]
        phase = "FCC" if vec > 7.8 else "BCC" if vec < 6.8 else "FCC+BCC"
        hardness = round(1300 - 120 * vec + rng.gauss(0, 50))
        rows.append(
            [name, *cells, round(vec, 2), rng.choice(["cast", "annealed"]), phase, hardness]
        )
    return made("HV", columns, rows)


def nanoparticle_rounds(rng):
    """Rounds of an optimiser, with what it had predicted and a conditional amount."""
    columns = (
        "i:gen | i:strategy | s:lipid | s:helper | s:helper % | s:FRR | s:TFR | r:size | r:PDI | "
        "r:EE | r:EE pred"
    )
    rows = []
    for n in range(64):
        helper = rng.choice(["DSPC", "DOPE", "none"])
        share = "" if helper == "none" else rng.randrange(5, 25)
        lipid, ratio, flow = (
            round(rng.uniform(30, 60), 1),
            rng.choice([2, 3, 4]),
            rng.randint(4, 20),
        )
        size = 60 + 300 / flow + lipid / 2 + rng.gauss(0, 5)
        held = 95 * bell(lipid, 48, 25) - 3 * ratio + rng.gauss(0, 3)
        results = [round(size, 1), round(size / 900 + rng.gauss(0, 0.03), 3), round(held, 1)]
        predicted = round(held + rng.gauss(0, 4), 2) if n >= 16 else ""
        first = [n // 16, "random" if n < 16 else "model", lipid, helper, share, ratio, flow]
        rows.append([*first, *results, predicted])
    return made("EE", columns, rows)


def fractional_factorial(rng):
    """Two coded levels, where the last factors are products of the first."""
    columns = "s:A | s:B | s:C | s:D | s:E | s:F | r:shrinkage"
    rows = [
        [a, b, c, d, a * b * c, b * c * d, round(27 + 7 * a + 18 * b + 6 * a * b + rng.gauss(0, 3))]
        for d, c, b, a in itertools.product((-1, 1), repeat=4)
    ]
    return made("shrinkage", columns, rows)


def adsorption_by_material(rng):
    """Numbered substrates that are real choices, crossed with the conditions."""
    columns = "s:sorbent | s:dye | s:dose | s:C0 | s:pH | r:Ce | r:removal | r:qe | i:day"
    rows = []
    design = itertools.product(range(1, 5), ("MB", "RhB"), (0.5, 1, 2), (20, 50, 100), (4, 9))
    for n, (sorbent, dye, dose, start, ph) in enumerate(design):
        share = 1 - math.exp(-dose * (sorbent + ph / 5) * 9 / start * rng.gauss(1, 0.1))
        results = [start * (1 - share), 100 * share, start * share / dose]
        rows.append(
            [f"BC{sorbent}", dye, dose, start, ph, *(round(x, 2) for x in results), n // 25 + 1]
        )
    return made("qe", columns, rows)


def shuffled_export(rng):
    """A database's export: columns in alphabetical order, and rows in none."""
    columns = (
        "r:absorbance | s:additive | i:batch_uid | s:dwell_s | r:haze | i:record | s:ramp | "
        "r:sheet_res | s:temp_c"
    )
    rows = []
    for record in rng.sample(range(5000, 5200), 120):
        dwell, ramp, heat = (
            rng.choice([30, 60, 120, 300]),
            rng.choice([2, 5, 10]),
            rng.randrange(100, 260, 20),
        )
        absorbance = round(0.2 + heat / 900 + rng.gauss(0, 0.02), 4)
        haze = round(1 + ramp / 4 + rng.gauss(0, 0.3), 2)
        resistance = round(4000 / heat * (1 + 40 / dwell) * rng.gauss(1, 0.1), 2)
        first = [absorbance, rng.choice(["DMSO", "EG", "none"]), f"b-{7310 + record // 25}", dwell]
        rows.append([*first, haze, record, ramp, resistance, heat])
    return made("sheet_res", columns, rows)


TABLES = [
    coupling_screen,
    concrete_by_age,
    cell_free_readings,
    composite_design,
    latin_hypercube,
    flow_optimisation,
    results_first,
    sparse_characterisation,
    literature_catalysts,
    coating_mixture,
    selectivities,
    described_ligands,
    candidate_molecules,
    fermentation_replicates,
    small_notebook,
    printer_log,
    alloys,
    nanoparticle_rounds,
    fractional_factorial,
    adsorption_by_material,
    shuffled_export,
]
