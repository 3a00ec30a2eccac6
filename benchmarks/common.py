"""What the benchmark commands share. Import it first: it keeps the numerics to one thread."""

import argparse
import os
import statistics
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

PICTURES = Path(__file__).parent.parent / "docs" / "pictures"


def options(description, parts=(), **defaults):
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument(
            "parts", nargs="*", default=list(parts), help=f"some of: {', '.join(parts)}"
        )
    for name, default in defaults.items():
        kind = str if default is None else type(default)
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=kind, default=default, help=f"default: {default}"
        )
    return parser.parse_args()


def table(header, rows):
    """Prints Markdown, as the docs have it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def mean_of(runs, key, digits):
    """The mean over the runs, with its standard error."""
    values = [run[key] for run in runs]
    error = statistics.stdev(values) / len(values) ** 0.5
    return f"{statistics.mean(values):.{digits}f} ± {error:.{digits}f}"


def figure(rows, columns, **settings):
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot

    pyplot.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    PICTURES.mkdir(exist_ok=True)
    return pyplot.subplots(rows, columns, layout="constrained", **settings)
