"""Descriptors: how they are given, what is stored, and what the search makes of them."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from checker import assert_sound
from evohedra import Campaign, InputError, Source
from evohedra.chemistry import elements, molecules
from evohedra.operations import arguments, descriptors
from evohedra_worker import space_of, unpack
from evohedra_worker.descriptors import scaled_descriptors
from evohedra_worker.genetic.signatures import neighbours
from helpers import category, cli, drive, flat, mixture, number, save, spec, start

ALCOHOLS = {f"C{length}": {"smiles": "C" * length + "O"} for length in range(1, 31)}
CLEAN = "label,smiles,bp\nTHF,C1CCOC1,66.5\nDMF,CN(C)C=O,153\nwater,O,\n"


def described(given, name="solvent", **rules):
    return {"name": name, "type": "categorical", "descriptors": given, **rules}


def prepared(variable):
    given = arguments.with_files(spec([variable]))
    return descriptors.computed(given.problem(), None, given.files)


def stored(variable):
    return prepared(variable).variables[0]


def from_file(text, **rules):
    Path("solvents.csv").write_text(text)
    return stored(described("solvents.csv", **rules))


def length(point):
    return int(point["solvent"][1:])


def test_a_file_and_a_dict_give_the_same_numbers():
    variable = from_file(CLEAN)
    inline = {
        "THF": {"bp": 66.5, "smiles": "C1CCOC1"},
        "DMF": {"bp": 153, "SMILES": "CN(C)C=O"},
        "water": {"smiles": "O", "bp": float("nan")},
    }
    assert variable == stored(described(inline))
    assert variable.values == ("THF", "DMF", "water")
    given, computed = variable.descriptors.sets
    assert unpack(given.values)[:, 0] == pytest.approx([66.5, 153, np.nan], nan_ok=True)
    masses = unpack(computed.values)[:, computed.names.index("amw")]
    assert masses == pytest.approx([72.11, 73.09, 18.02], abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "Our solvents\n\nlabel;SMILES;bp\nTHF;C1CCOC1;66,5\nDMF;CN(C)C=O;153\n\nwater;O;n.a.\n",
        ",bp,CAS,smiles,Solvent\n0,66.5,109-99-9,C1CCOC1,THF\n1,153,68-12-2,CN(C)C=O,DMF\n2,,,O,water",
        "which,smiles,bp\n,,°C\nTHF,C1CCOC1,66.5\nDMF,CN(C)C=O,153\nwater,O,\nTHF,C1CCOC1,66.5",
    ],
)
def test_a_table_as_people_save_it_gives_the_same(text):
    assert from_file(text) == from_file(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("C1CCOC1", "C1CCOC"), "THF: 'C1CCOC' is not a valid SMILES"),
        (CLEAN.replace("C1CCOC1", "CC O"), "THF: 'CC O' is not a valid SMILES"),
        (CLEAN.replace("DMF", "DMA"), "'DMF' has no descriptors"),
        (CLEAN.replace("153", "15e"), r"cell C3 \(bp\): '15e' is not a number"),
        (CLEAN.replace("153", "#REF!"), r"cell C3 \(bp\): it shows the error #REF!"),
        ('label,mw\nTHF,"1,200"\nDMF,73', r"Write it as 1\.2000 or 1200\. Leave"),
        (CLEAN + "THF,CO,1", "'THF' is listed twice"),
        ("label,vendor\nTHF,a\nDMF,b", "no column 'smiles', and none of numbers"),
        ("THF,66\nDMF,153", "no header was found"),
    ],
)
def test_a_bad_table_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=message):
        from_file(text, values=["THF", "DMF"])


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        (
            mixture(["Fe", "CO"], descriptors="elements"),
            "'CO' is not the symbol.*Did you mean 'Co'",
        ),
        (mixture(["Cf", "Es"], descriptors="elements"), "'Es' is not .* element from H to Cf"),
        (described("elements"), "it has no labels"),
        (described({"a": {"bp": "high"}}), "a: bp is 'high', which is no number"),
        (described({"a": {"bp": 1e200}}), "too large"),
        (described({"a": {}}), "no SMILES and no numbers"),
        (described("nowhere.csv"), "nowhere.csv: No such file"),
    ],
)
def test_bad_descriptors_are_refused_by_name(variable, message):
    with pytest.raises(InputError, match=message):
        stored(variable)


@pytest.mark.parametrize("header", ["CanonicalSMILES", "structure"])
def test_each_column_is_used_or_named(header, caplog):
    variable = from_file(
        f"label,CID,{header},bp,Cat. No.,InChI,carbon number,t\n"
        "THF,8028,C1CCOC1,66.5 °C,401757,a,4,5 min\n"
        "DMF,6228,CN(C)C=O,153°C,227056,b,3,2 h\n"
        "water,962,O,,270733,c,0,1 h\n"
    )
    given, computed = variable.descriptors.sets
    assert given.names == ("bp", "carbon number")
    assert unpack(given.values)[:2].tolist() == [[66.5, 4], [153, 3]]
    assert computed == from_file(CLEAN).descriptors.sets[1]
    assert "identifiers, which say nothing of a label: 'CID', 'Cat. No.'" in caplog.text
    assert "numbers in one unit: 'InChI', 't'" in caplog.text


def test_a_smiles_may_have_an_extension():
    racemate = from_file("label,smiles\nbutanol,C[C@H](O)CC |&1:1|\nwater,O")
    plain = from_file("label,smiles\nbutanol,C[C@H](O)CC\nwater,O")
    assert racemate.descriptors.sets == plain.descriptors.sets


def test_a_catalogue_that_is_shared_among_the_cores_keeps_its_order(monkeypatch):
    smiles = ["C" * length for length in range(1, 12)] + ["C(", "[13CH4]"]
    alone = list(molecules.described(smiles, molecules.PROPERTIES))
    monkeypatch.setattr(molecules, "MIN_FOR_ALL_CORES", 5)
    monkeypatch.setattr(molecules, "CHUNK", 3)
    assert list(molecules.described(smiles, molecules.PROPERTIES)) == alone
    assert [row is None for row in alone] == [one == "C(" for one in smiles]


def test_no_descriptor_of_a_small_molecule_or_a_salt_has_a_pole():
    calculator = molecules.Calculator()
    for smiles in ["O", "N", "C", "CO", "CC(C)O", "CC(C)(C)O", "CS(C)=O", "[Na+].[OH-]", "[Pd]"]:
        found = calculator.properties(smiles)
        shape = [value for name, value in found.items() if name.startswith(("chi", "kappa", "Phi"))]
        assert 0 <= min(shape) <= max(shape) <= 2 * found["NumHeavyAtoms"]
    water, heavy_water = map(calculator.properties, ["O", "[2H]O[2H]"])
    assert (water["NumHBD"], water["NumHBA"]) == (1, 1)
    assert {name for name in water if water[name] != heavy_water[name]} == {"exactmw", "amw"}


def test_no_element_gets_the_mean_or_a_value_out_of_line():
    table = elements.properties()
    assert not table.isna().any(axis=None)
    affinity = table["electron affinity"]
    assert affinity[["Zn", "Mn", "Mg", "He"]].tolist() == [0, 0, 0, 0]
    assert 0 < affinity["Pr":"Tm"].min() < affinity["Pr":"Tm"].max() < 0.2
    assert table.loc["Eu", "electronegativity"] == pytest.approx(1.2, abs=0.05)
    assert table.loc[["C", "Sn"], "melting point"].tolist() == pytest.approx([4098, 505], abs=1)


def test_stored_columns_that_a_new_campaign_would_lack_stay_and_labels_can_be_added():
    first = stored(described({"THF": {"smiles": "C1CCOC1", "CID": 8028}, "water": {"smiles": "O"}}))
    given, computed = first.descriptors.sets
    values = np.c_[unpack(computed.values), [0.5, -104]]
    with_kappa = descriptors._set("molecule", (*computed.names, "kappa3"), values)
    table = first.descriptors.model_copy(update={"sets": (given, with_kappa)})
    path = Path("solvents.csv")
    path.write_text("label,smiles,CID\nTHF,C1CCOC1,8028\nwater,O,\n")
    with start(spec([described(table.model_dump())])) as campaign:
        assert campaign.update(spec([described(path)])).version == 1
        path.write_text(path.read_text() + "methanol,CO,887\n")
        campaign.update(spec([described(path)]))
        given, computed = campaign.problem.variables[0].descriptors.sets
        assert len(campaign.ask()) == 3
    assert given.names == ("CID",)
    assert unpack(computed.values)[:2] == pytest.approx(values)
    assert np.isnan(unpack(computed.values)[2]).tolist() == [False] * (39 + 64) + [True]


def test_a_note_under_the_table_is_no_label():
    assert from_file(f"{CLEAN}from the handbook", values=["THF"]).descriptors.labels[-1] == "water"
    with pytest.raises(InputError, match=r"cell A5 .*Delete it if it is a note"):
        from_file(f"{CLEAN}from the handbook")


def test_rules_are_checked_against_labels_that_come_from_descriptors():
    rule = {"type": "forbid", "when": {"solvent": ["C99"]}}
    with pytest.raises(InputError, match="'C99' is not a value of solvent"):
        start(spec([described(ALCOHOLS)], [rule]))


@pytest.mark.slow
def test_a_file_is_looked_for_beside_the_problem_and_is_needed_only_once():
    Path("lab").mkdir()
    Path("lab/solvents.csv").write_text(CLEAN)
    cli("create", save(spec([described("solvents.csv"), number("a")]), "lab/problem.json"))
    Path("lab/solvents.csv").unlink()
    with Campaign.open("test") as campaign:
        assert {job.point["solvent"] for job in campaign.ask()} == {"THF", "DMF", "water"}


@pytest.mark.slow
def test_the_elements_have_their_known_properties():
    iron = elements.properties().loc["Fe"]
    assert (iron["group"], iron["outer d electrons"], iron["electronegativity"]) == (8, 6, 1.83)
    assert elements.properties().shape == (98, 18)
    assert 'descriptors = "elements"' in cli("check", save(spec([mixture(["Fe", "Co", "Ni"])])))
    assert not elements.are_symbols(["A", "B", "C"])


def test_gaps_constant_columns_and_units_change_nothing():
    plain = {"a": {"x": 1}, "b": {"x": 3}, "c": {"x": None}}
    messy = {"a": {"x": 1000, "k": 7}, "b": {"x": 3000, "k": 7}, "c": {"k": 7, "empty": None}}
    one, other = (space_of(prepared(described(given))) for given in (plain, messy))
    (scaled,) = other.descriptors["solvent"]
    assert scaled.names == ["x"]
    assert scaled.values == pytest.approx(one.descriptors["solvent"][0].values)
    assert scaled.values[2] == 0


def test_stored_numbers_outlive_rdkit_and_dropped_labels_keep_theirs(monkeypatch):
    with start(spec([described(ALCOHOLS)])) as campaign:
        (first,) = drive(campaign, length, 1)
        before = campaign.problem.variables[0].descriptors
        monkeypatch.setattr(molecules, "is_available", lambda: False)
        monkeypatch.setitem(sys.modules, "rdkit", None)
        assert campaign.update(spec([described(ALCOHOLS)])).version == 1

        dropped = first[0]["solvent"]
        rest = {label: one for label, one in ALCOHOLS.items() if label != dropped}
        campaign.update(spec([described(rest)]))
        assert set(campaign.problem.variables[0].descriptors.labels) == set(before.labels)
        assert dropped not in [point["solvent"] for point in flat(drive(campaign, length, 1))]
        with pytest.raises(InputError, match="SMILES need RDKit"):
            campaign.update(spec([described(rest | {"new": {"smiles": "CCN"}})]))


def test_a_label_that_was_never_tried_is_predicted_and_found():
    with start(spec([described(ALCOHOLS)])) as campaign:
        rows = "".join(f"\nC{n},{n}" for n in (2, 5, 9, 12, 14, 17, 20, 22))
        campaign.import_results(Source("rows", f"solvent,y{rows}".encode()))
        forecasts = campaign.predict([{"solvent": "C7"}, {"solvent": "C18"}])
        assert [one.predicted["y"].mean for one in forecasts] == pytest.approx([7, 18], abs=1)
        assert campaign.ask()[0].point == {"solvent": "C30"}
        campaign.report("report.html")
    page = Path("report.html").read_text()
    assert "They help" in page
    assert f'alt="{"C" * 22}O"' in page


def test_a_fragment_is_recognised_where_the_properties_cannot_see_it():
    tails = [f"{'C' * length}{end}" for length in range(1, 7) for end in ("O", "N", "F")]
    isomers = {
        f"{ring} {tail}": {"smiles": smiles + tail}
        for tail in tails
        for ring, smiles in [("2-pyridyl", "c1cccnc1"), ("4-pyridyl", "c1cnccc1")]
    }
    labels = list(isomers)
    with start(spec([described(isomers)])) as campaign:
        rows = "".join(f"\n{one},{int(one[0] == '2')}" for one in labels[:-12])
        campaign.import_results(Source("rows", f"solvent,y{rows}".encode()))
        forecasts = campaign.predict([{"solvent": one} for one in labels[-12:]])
    predicted = [one.predicted["y"].mean for one in forecasts]
    assert predicted == pytest.approx([1, 0] * 6, abs=0.25)


def test_a_fingerprint_does_not_depend_on_the_catalogue_and_keeps_its_distances(monkeypatch):
    few = {label: ALCOHOLS[label] for label in ("C1", "C2", "C3")}
    (of_all,), (of_few,) = (stored(described(one)).descriptors.sets for one in (ALCOHOLS, few))
    assert unpack(of_all.values)[:3] == pytest.approx(unpack(of_few.values))
    bits = unpack(of_few.values)[:, -64:]
    bits = bits[:, bits.std(0) > 1e-4]
    shortened = scaled_descriptors(stored(described(few)))[1].values
    assert shortened.shape == (3, 3)
    distances = pdist(bits / bits.std(0))
    assert pdist(shortened) / pdist(shortened)[0] == pytest.approx(distances / distances[0], 1e-3)
    monkeypatch.setattr(molecules, "MAX_FINGERPRINTED", 2)
    assert len(scaled_descriptors(stored(described(few)))) == 1


def test_the_first_batch_from_a_list_reaches_to_its_extremes():
    grid = [{"a": a / 10, "b": b / 10} for a in range(11) for b in range(11)]
    with start(spec() | {"allowed_points": grid}) as campaign:
        points = np.array([list(job.point.values()) for job in campaign.ask()])
    assert np.ptp(points, axis=0).min() >= 0.8


def test_a_metal_that_was_never_tried_is_predicted_from_its_neighbours():
    metals = ["Li", "Na", "K", "Rb", "Cs", "Fe", "Co", "Ni", "Cu"]
    rows = [{metal: 1, "y": 10 * (metal in metals[:5])} for metal in metals if metal not in "Rb Co"]
    text = "\n".join(",".join(str(row.get(name, 0)) for name in [*metals, "y"]) for row in rows)
    with start(spec([mixture(metals, active=[1, 2], descriptors="elements")])) as campaign:
        campaign.import_results(Source("rows", f"{','.join(metals)},y\n{text}".encode()))
        rubidium, cobalt = campaign.predict([{"Rb": 1}, {"Co": 1}])
    assert rubidium.predicted["y"].mean > 7 > 3 > cobalt.predicted["y"].mean


def test_the_first_batch_spans_the_descriptors():
    with start(spec([described(ALCOHOLS)])) as campaign:
        lengths = [length(job.point) for job in campaign.ask()]
    assert min(lengths) <= 2
    assert max(lengths) >= 28


def test_a_label_tends_to_give_way_to_a_similar_one_and_any_can_be_reached():
    line = {f"L{n}": {"x": n} for n in range(100)}
    space = space_of(prepared(described(line)))
    moved = neighbours(space, np.full((20_000, 1), 50.0), np.random.default_rng(0))[:, 0]
    assert np.median(abs(moved - 50)) < 6
    assert set(moved) == set(range(100)) - {50}


@pytest.mark.slow
def test_a_catalogue_is_searched_under_rules_with_two_goals():
    rng = np.random.default_rng(0)
    catalogue = {f"m{n}": {"x": x, "z": z} for n, (x, z) in enumerate(rng.random((5000, 2)))}
    forbidden = [label for label, one in catalogue.items() if one["x"] > 0.9]
    data = spec(
        [category("m", catalogue, descriptors=catalogue), number("a", step=0.1)],
        [{"type": "forbid", "when": {"m": forbidden}}],
        objectives=[{"name": "y", "goal": "maximize"}, {"name": "w", "goal": "minimize"}],
        batch=6,
    )
    with start(data) as campaign:
        points = flat(
            drive(campaign, lambda p: {"y": catalogue[p["m"]]["x"], "w": catalogue[p["m"]]["z"]}, 3)
        )
        front = campaign.front()
    assert_sound(data, points)
    assert any(one.values["y"] > 0.85 and one.values["w"] < 0.05 for one in front)


def test_over_http_a_problem_names_no_file_and_its_stored_form_is_taken_back(api, tmp_path):
    (secret := tmp_path / "secret.csv").write_text(CLEAN)
    naming_a_file = spec([described(str(secret))], name=api.name)
    refused = api.post("/v1/campaigns", json=naming_a_file)
    assert (refused.status_code, "cannot name a file" in refused.text) == (422, True)

    api.create(spec([described(ALCOHOLS), mixture(["Fe", "Co"], descriptors="elements")]))
    assert "cannot name a file" in api.put(f"{api.path}/problem", json=naming_a_file).text
    problem = api.get(f"{api.path}/problem").json()
    assert api.put(f"{api.path}/problem", json=problem).json()["version"] == 1
    problem["variables"][0]["descriptors"]["sets"][0]["values"]["data"] = "AAAA"
    assert "descriptors are damaged" in api.put(f"{api.path}/problem", json=problem).text
