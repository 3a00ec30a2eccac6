"""The demo: a simulated catalyst is optimised, and then ways to spare experiments are shown."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.campaign import Campaign
from evohedra.cli import demo_catalyst
from evohedra.cli.options import Seed
from evohedra_schemas import wording
from evohedra_schemas.base import Point
from evohedra_schemas.status import Result

DEFAULT_REPORT = Path("demo-report.html")


def demo(
    seed: Seed = 0,
    output: Annotated[
        Path, Option("--output", "-o", help="The HTML file to write the report to.")
    ] = DEFAULT_REPORT,
) -> None:
    """Optimise a simulated catalyst, and write its report.

    For comparison, a plain genetic algorithm (GA) with no model gets the same budget. The demo then
    pipettes the best recipe, mixes in a cheap test, and learns from the campaign for a second one.
    """
    print(f"A simulated catalyst: {demo_catalyst.SUMMARY}.")
    print("For comparison, a plain genetic algorithm (GA) gets as many experiments.")
    print("Best yield so far, in %:\n")
    print("experiments  Evohedra  plain GA")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "demo.db")
        with (
            Campaign.create(demo_catalyst.problem("auto", seed), store) as campaign,
            Campaign.create(demo_catalyst.problem("plain-ga", seed), store) as plain_ga,
        ):
            while campaign.ask():
                best = _run_batch(campaign)
                best_yield = best.values[demo_catalyst.YIELD]
                plain_yield = _run_batch(plain_ga).values[demo_catalyst.YIELD]
                experiments = campaign.status().evaluated
                print(f"{experiments:11}  {best_yield:8.1f}  {plain_yield:8.1f}", flush=True)
            print(f"\nBest recipe: {wording.recipe(campaign.problem, best.point)}", flush=True)
            _print_advice(campaign, best)
            _print_worklist(best, store)
            _print_quick_test(seed, store)
            _print_second_reactor(campaign, store)
            campaign.report(output)
    print(f"\nWrote {output}. Open it in a browser.")
    print("To start from a table of your own, in the browser, run `evohedra open`.")


def _print_advice(campaign: Campaign, best: Result) -> None:
    other = "MgO" if best.point["support"] != "MgO" else "SiO2"
    expected = campaign.what_if(best.point | {"support": other}).predicted[demo_catalyst.YIELD]
    print(f"What if it were on {other}? The model expects {wording.interval(expected)}.")
    for outlook in campaign.outlook():
        print(wording.outlook(outlook), flush=True)


def _print_worklist(best: Result, store: Path) -> None:
    with Campaign.create(demo_catalyst.problem_with_pipetting(), store) as campaign:
        transfers = campaign.worklist(campaign.add(best.point)).transfers
    volumes = ", ".join(f"{one.microlitres:g} uL of {one.liquid}" for one in transfers)
    print(f"To make it from stock solutions, a robot pipettes {volumes}.", flush=True)


def _print_quick_test(seed: int, store: Path) -> None:
    print("\nA quick test is biased, but costs a tenth. Starting anew, for the cost of one batch:")
    with Campaign.create(demo_catalyst.problem_with_quick_test(seed), store) as campaign:
        while jobs := campaign.ask():
            yields = {job.id: demo_catalyst.measure_by(job.fidelity, job.point) for job in jobs}
            campaign.tell(yields)
        best = campaign.best()
        assert best is not None, "the search keeps enough of the budget for one experiment"
        status = campaign.status()
    quick = wording.plural(status.cheaper[demo_catalyst.QUICK_TEST], demo_catalyst.QUICK_TEST)
    real = wording.plural(status.evaluated, "experiment")
    print(f"{best.values[demo_catalyst.YIELD]:11.1f}  from {quick} and {real}", flush=True)


def _print_second_reactor(earlier: Campaign, store: Path) -> None:
    print("\nA second reactor runs hotter and loses product. The best yield of its first batch:")
    for name, learns in (("afresh", False), ("informed", True)):
        with Campaign.create(earlier.problem.model_copy(update={"name": name}), store) as campaign:
            if learns:
                campaign.learn_from(earlier)
            best = _run_batch(campaign, demo_catalyst.measure_in_second_reactor)
        start = "learning from the campaign above" if learns else "starting from nothing"
        print(f"{best.values[demo_catalyst.YIELD]:11.1f}  {start}", flush=True)


def _run_batch(
    campaign: Campaign, measure: Callable[[Point], float] = demo_catalyst.measure
) -> Result:
    """Measures the next batch, and returns the best result so far."""
    campaign.tell({job.id: measure(job.point) for job in campaign.ask()})
    best = campaign.best()
    assert best is not None, "every recipe of the demo has a yield"
    return best
