"""The CPU time of a batch on the measured tables, side by side with BayBE in one process.

A figure is the mean of the second to the fourth batch, each with the telling of the one before.
"""

import time

import common

import numpy as np

import peers
import protocol
import tables

TIMED_BATCHES = 3


def seconds_a_batch(make, case):
    optimiser = make(case, 0)
    points = optimiser.ask(case.batch)
    started = time.process_time()
    for _ in range(TIMED_BATCHES):
        optimiser.tell(points, case.truth(points))
        points = optimiser.ask(case.batch)
    return (time.process_time() - started) / TIMED_BATCHES


def main():
    given = common.options(__doc__, data=None)
    names = tables.names(given.data)
    optimisers = (protocol.Evohedra, peers.BaybeOnTable)
    cases = [tables.case(name, given.data, 0) for name in names]
    for make in optimisers:  # So that no figure includes the imports.
        seconds_a_batch(make, cases[0])
    seconds = np.array([[seconds_a_batch(make, case) for make in optimisers] for case in cases])
    means = np.exp(np.log(seconds).mean(0))
    rows = [
        [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]
        for name, (ours, theirs) in zip([*names, "geometric mean"], [*seconds, means], strict=True)
    ]
    common.table(["table", "Evohedra", "BayBE", "times as fast"], rows)


if __name__ == "__main__":
    main()
