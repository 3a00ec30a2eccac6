"""All the operations. Importing a module registers those that it defines."""

from evohedra.api import (  # noqa: F401
    accounts,
    backups,
    campaigns,
    evaluators,
    findings,
    notifications,
    plates,
    problems,
    results,
)
from evohedra.api.base import OPERATIONS as OPERATIONS
