"""Installs MongoDB, Redis and Compose from conda-forge into .servers, with only Python at hand."""

import asyncio
from pathlib import Path

PREFIX = Path(__file__).resolve().parent.parent / ".servers"
PACKAGES = ["mongodb 7.0.*", "redis-server >=7", "docker-compose >=2"]


async def install():
    import rattler

    records = await rattler.solve(
        ["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, PREFIX, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install())
