"""Installs MongoDB, Redis, Compose and ngspice from conda-forge into .servers, with only Python."""

import asyncio
import os
from pathlib import Path

PREFIX = Path(__file__).resolve().parent.parent / ".servers"
PACKAGES = ["mongodb 7.0.*", "redis-server >=7", "docker-compose >=2", "ngspice"]


async def install():
    import rattler

    records = await rattler.solve(
        ["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, PREFIX, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install())
    # Rattler's threads can abort the interpreter as it shuts down, after all is installed.
    os._exit(0)
