"""Errors in the words of the command line."""

from evohedra_schemas.errors import EvohedraError
from evohedra_schemas.mistakes import IN_PYTHON, Remedy

REMEDIES: dict[Remedy, str] = IN_PYTHON | {
    "skip-bad": "Mend these cells, or give --skip-bad to store the other rows.",
    "correct": "To replace stored results, tell them as corrections (--correct).",
    "encoding": "Give its encoding, such as --encoding cp1252 or --encoding utf-16, or save it as "
    "CSV UTF-8.",
    "decimal": "Or give --decimal.",
    "map-column": "Name it with --map '{name}=COLUMN', or give the variable an assume.",
    "map-amounts": "Or import with --map '{name}=COLUMN' for each.",
    "variable": "Name one with --variable.",
    "force": "Choose another file, or give --force.",
    "raise-stock": "Raise its max, and `update` it.",
    "import-fidelity": "Reject it, and `import` the result with its fidelity.",
    "group": "Name one with --group, or write GROUP:NAME.",
    "page": "Name one with --page.",
    "well-plate": "Name it with --plate.",
    "map-readings": "Say which with --map '{name}=HEADING'.",
    "printed-wells": "First give the size that you printed, as in `ask --wells 96`.",
    "wells": "Give its jobs wells with `ask --wells 96`, if that is how you laid them out.",
}


def in_words(error: EvohedraError) -> str:
    return "\n".join(mistake.in_words(REMEDIES) for mistake in error.mistakes)
