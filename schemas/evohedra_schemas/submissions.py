"""A problem on its way to a server, with the tables that it names."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from evohedra_schemas.base import Contract, Label
from evohedra_schemas.constraints import Stock
from evohedra_schemas.descriptors import ELEMENTS
from evohedra_schemas.problem import Problem


class ProblemWithFiles(Problem):
    """The keys of a problem file, and the tables that they name."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    files: dict[str, bytes] = Field({}, description="In base64, by the names that it has for them.")

    @classmethod
    def of(cls, problem: Problem, files: dict[str, bytes]) -> "ProblemWithFiles":
        return cls.model_construct(problem.model_fields_set, **_fields(problem), files=files)

    def problem(self) -> Problem:
        return Problem.model_construct(self.model_fields_set - {"files"}, **_fields(self))

    @model_serializer(mode="wrap")
    def _as_stated(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """An update keeps a stock's `each_job` unless it states one."""
        data = serialize(self)
        for rule, written in zip(self.constraints, data["constraints"], strict=True):
            if isinstance(rule, Stock) and "each_job" not in rule.model_fields_set:
                del written["each_job"]
        return data


class ProblemWithResults(Contract):
    """A problem, and a table of earlier results to import into its new campaign."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    problem: ProblemWithFiles
    table: bytes = Field(description="The file, in base64.")
    file: Annotated[str, Field(max_length=4096, description="What messages call it.")] = "the sheet"
    encoding: str | None = None
    decimal: str | None = None
    page: str | None = None
    columns: dict[Label, Label] = Field({}, description="The table's own for some of the names.")
    plate: Label | None = Field(None, description="The column of plates or days.")
    skip_bad: bool = False


def named_tables(problem: Problem) -> list[str]:
    stocks = problem.pipetting.stocks if problem.pipetting else None
    tables = [problem.allowed_points, stocks, *(one.descriptors for one in problem.described)]
    return [one for one in tables if isinstance(one, str) and one != ELEMENTS]


def _fields(problem: Problem) -> dict[str, Any]:
    return {name: getattr(problem, name) for name in Problem.model_fields}
