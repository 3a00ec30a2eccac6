"""Writes .env with new passwords, readable by its owner alone. An existing one is left as it is."""

import os
import secrets
from pathlib import Path

NAMES = ["EVOHEDRA_TOKEN", "MONGO_PASSWORD", "REDIS_PASSWORD", "FLOWER_PASSWORD"]


def ensure(path):
    if not path.exists():
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.writelines(f"{name}={secrets.token_hex(24)}\n" for name in NAMES)


if __name__ == "__main__":
    ensure(Path(__file__).resolve().parent.parent / ".env")
