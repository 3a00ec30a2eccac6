"""Does what was known beforehand help? And what do the best recipes' molecules look like?"""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evohedra.chemistry import molecules
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.findings import DescriptorTrust, Explanation, SourceTrust
from evohedra_schemas.problem import Problem
from evohedra_schemas.status import Status
from evohedra_schemas.variables import Categorical

CLEAR_EVIDENCE = 2.0
"""A log Bayes factor of this size is about seven to one."""
SOME_EVIDENCE = 0.7
"""And this is two to one."""
LIKELY = 0.85
UNLIKELY = 0.3
MAX_MOLECULES = 24
TOO_EARLY = "Too early to tell."


@dataclass(frozen=True)
class Verdict:
    about: str
    objective: str
    text: str
    figure: str


@dataclass(frozen=True)
class Molecule:
    variable: str
    label: str
    smiles: str
    picture: str | None
    """A data URL, since nothing in an image can run. None without RDKit."""


def verdicts(
    problem: Problem, status: Status, explanations: Sequence[Explanation]
) -> Iterator[Verdict]:
    """One for each set of descriptors and each source, and for each objective."""
    by_objective = {one.objective: one for one in explanations}
    counts = [("campaign", *one) for one in sorted(status.earlier.items())]
    counts += [("fidelity", *one) for one in status.cheaper.items()]
    for objective in problem.learned:
        found = by_objective.get(objective.name)
        sets = {(one.variable, one.kind): one for one in (found.descriptors if found else ())}
        for variable in problem.described:
            assert isinstance(variable.descriptors, DescriptorTable)
            for stored in variable.descriptors.sets:
                about = f"{variable.name}: {wording.DESCRIPTOR_KINDS[stored.kind]}"
                trust = sets.get((variable.name, stored.kind))
                # Where others were weighed, this set has no column that varies.
                missing = "They do not tell the labels apart." if sets else TOO_EARLY
                words = _of_descriptors(trust) if trust else (missing, "")
                yield Verdict(about, objective.name, *words)

        sources = {(str(one.kind), one.name): one for one in (found.sources if found else ())}
        for kind, name, count in counts:
            what = "the earlier campaign" if kind == "campaign" else "the fidelity"
            about = f"{what} {name}, with {wording.plural(count, 'result')}"
            source = sources.get((kind, name))
            is_unused = found and count and status.evaluated + status.imported
            missing = "The model in use does not build on it." if is_unused else TOO_EARLY
            words = _of_source(source) if source else (missing, "")
            yield Verdict(about, objective.name, *words)


def _of_descriptors(trust: DescriptorTrust) -> tuple[str, str]:
    evidence = trust.log_bayes_factor
    if evidence > CLEAR_EVIDENCE:
        text = "They help: similar labels give similar results."
    elif evidence > SOME_EVIDENCE:
        text = "They seem to help."
    elif evidence < -SOME_EVIDENCE:
        text = "They do not help, and the model gives them little weight."
    else:
        text = "The results speak neither for nor against them."
    return text, f"evidence {evidence:+.1f}"


def _of_source(trust: SourceTrust) -> tuple[str, str]:
    if trust.chance_of_agreement > LIKELY:
        text = "It agrees with the results, and the model relies on it."
    elif trust.chance_of_opposition > LIKELY:
        text = "It says the opposite of the results, and the model uses it that way round."
    elif max(trust.chance_of_agreement, trust.chance_of_opposition) < UNLIKELY:
        text = "It adds little, and the model hardly uses it."
    else:
        text = "It is not clear yet whether it agrees with the results."
    return text, f"weight {trust.weight:+.2f}"


def molecules_in(problem: Problem, points: Sequence[Point]) -> list[Molecule]:
    """Those that the points contain, the first point's first."""
    smiles_of = {
        variable.name: dict(zip(table.labels, table.smiles, strict=True))
        for variable in problem.described
        if isinstance(table := variable.descriptors, DescriptorTable) and table.smiles
    }
    found: dict[tuple[str, str], str] = {}
    for point in points:
        for name, value in wording.present(problem, point).items():
            if variable := problem.columns.get(name):
                label = str(value) if isinstance(variable, Categorical) else name
                if smiles := smiles_of.get(variable.name, {}).get(label):
                    found[variable.name, label] = smiles
    return [
        Molecule(variable, label, smiles, _data_url(molecules.picture(smiles)))
        for (variable, label), smiles in list(found.items())[:MAX_MOLECULES]
    ]


def _data_url(svg: str | None) -> str | None:
    return svg and f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
