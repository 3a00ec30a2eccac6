"""Drafts a problem from a table of earlier experiments, and says what was guessed and from what."""

import logging
from collections.abc import Mapping
from typing import Any

from evohedra.tables import frames
from evohedra_schemas.drafts import ColumnRole

log = logging.getLogger("evohedra")


def drafted_keys(table: Any, page: str | None, roles: Mapping[str, ColumnRole]) -> dict[str, Any]:
    """For `Problem.from_table`, which has nobody to ask."""
    from evohedra.drafts import commentary, drafting  # They need numpy, and most programs do not.

    draft = drafting.draft(frames.source_of(table, page), roles)
    for line in commentary.questions(draft):
        log.warning("%s", line)
    return draft.problem
