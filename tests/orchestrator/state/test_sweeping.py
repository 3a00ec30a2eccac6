"""The store grows with the data."""

import io
import random
from pathlib import Path

import pytest

from evohedra import Campaign, Client, InputError, NotFoundError, Source
from evohedra.state import artefacts
from evohedra.state.database import Database
from evohedra.state.sweeping import SWEEP_EVERY
from evohedra_schemas.records import ModelRecord, ProblemPart, ResultPage
from helpers import NO_MODEL, drive, number, spec, start


def test_a_catalogue_is_stored_once_and_moves_with_a_dump(store):
    rng = random.Random(0)
    points = [{"a": rng.random(), "b": rng.random()} for _ in range(5000)]
    with start(spec(budget=8) | {"allowed_points": points}, store) as campaign:
        sizes = []
        for _ in range(5):
            campaign.extend(1)
            sizes.append(sum(len(one.text) for one in campaign.repository.find(ProblemPart)))
        assert sizes[0] > 50_000
        assert sizes[-1] < 1.1 * sizes[0]
        campaign.dump(path := Path("test.dump"))
        assert path.stat().st_size < 1.3 * sizes[0]
        Client(other := Database.open("other.db", create=True)).restore(path)
        assert Campaign.open("test", other).problem == campaign.problem
        other.close()


@pytest.mark.slow
def test_old_models_and_pages_go(store):
    with start(store=store) as campaign:
        drive(campaign, generations=SWEEP_EVERY)
        assert {one.generation for one in campaign.repository.find(ModelRecord)} == {
            SWEEP_EVERY - 1,
            SWEEP_EVERY,
        }

        rows = "".join(f"{n / 1000},0.5,{-n}\n" for n in range(1000))
        campaign.import_results(Source("t", f"a,b,y\n{rows}".encode()))
        for high in (2, 3, 4):
            campaign.update(spec([number("a", 0, high), number("b")]))
        assert len(campaign.repository.ids(ResultPage)) == 1


def test_a_removed_file_and_an_abandoned_upload_leave_no_chunks(store):
    with start(spec(**NO_MODEL), store) as campaign:
        id, repository = campaign.ask()[0].id, campaign.repository
        for name in ("kept", "removed"):
            Path(name).write_text(name)
            campaign.attach(id, name)
        repository.contents.write(f"{repository.key}/20200101-killed", 0, b"part of a file")
        campaign.detach(id, "removed")
        artefacts.remove_unused(repository)
        assert len(repository.contents.keys(repository.key)) == 1
        assert [path.read_text() for path in campaign.fetch(id, "copies")] == ["kept"]
        with pytest.raises(NotFoundError):
            campaign.detach(id, "removed")

        with pytest.raises(InputError, match="folder"):
            artefacts.attach(repository, id, "kept/inside", io.BytesIO())
