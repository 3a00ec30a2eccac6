"""All the operations. To import a module is to add its own."""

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
