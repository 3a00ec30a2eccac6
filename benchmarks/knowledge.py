"""Evaluations to the target with descriptors, earlier campaigns and cheap estimates.

Each case runs with the knowledge as it is, without it, and with it spoilt. Finished runs are kept
in results/.
"""

from functools import partial

import common

import informed
import ledger
import protocol

PARTNERS = ["electrophile", "nucleophile"]
CASES = {
    **{
        f"described-{name}": partial(informed.described, name)
        for name in ("direct_arylation", "suzuki", "opv", "dye_lasers", "polarizability")
    },
    "related-direct_arylation": partial(informed.related, "direct_arylation", ["temp_c"]),
    "related-suzuki": partial(informed.related, "suzuki", PARTNERS),
    "related-amidation": partial(informed.related, "amidation", ["amine"]),
    "related-catalyst": informed.similar_catalyst,
    "history-amidation": partial(informed.history, "amidation", ["amine"]),
    "history-deoxyfluorination": partial(informed.history, "deoxyfluorination", ["alcohol"]),
    "history-nanomole_coupling": partial(informed.history, "nanomole_coupling", PARTNERS),
    "history-suzuki": partial(informed.history, "suzuki", PARTNERS),
    "sources-cofs": partial(informed.two_sources, "cofs", 0.065),
    "sources-polarizability": partial(informed.two_sources, "polarizability", 0.167),
}
KNOWLEDGE = ("true", "none", "shuffled", "inverted")


def measure(given, name, knowledge):
    def one(seed):
        case = CASES[name](given.data, seed, knowledge)
        if case.cheap:
            return protocol.cost_to_target(case, seed)
        return protocol.run(protocol.Evohedra, case, seed)

    is_wanted = knowledge in given.knowledge.split(",")
    is_possible = not (knowledge == "inverted" and name.startswith("described"))
    seeds = range(given.first_seed, given.first_seed + given.runs)
    return ledger.runs(f"{name}.{knowledge}", seeds, one, given.cap * (is_wanted and is_possible))


def cell(runs):
    if len(runs) < 2:
        return ""
    found = protocol.summary(runs)
    return f"{found['mean']:.1f} ± {found['error']:.1f} ({found['misses']}/{found['runs']})"


def main():
    given = common.options(
        __doc__,
        CASES,
        data=None,
        runs=100,
        first_seed=0,
        cap=36_000.0,
        knowledge=",".join(KNOWLEDGE),
    )
    rows = []
    for name in given.parts:
        runs = [measure(given, name, knowledge) for knowledge in KNOWLEDGE]
        seconds = f"{protocol.summary(runs[0])['seconds']:.2f}" if runs[0] else ""
        rows.append([name, *map(cell, runs), seconds])
    common.table(["case", *KNOWLEDGE, "seconds a batch"], rows)


if __name__ == "__main__":
    main()
