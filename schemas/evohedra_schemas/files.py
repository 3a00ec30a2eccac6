"""Reads the TOML and JSON files that users write."""

import json
import tomllib
from pathlib import Path

from evohedra_schemas.errors import InputError, using_file

MAX_FILE_BYTES = 16 * 2**20


def parse(path: Path) -> object:
    with using_file(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: such a file may have at most {MAX_FILE_BYTES:,} bytes.")
        return parse_bytes(path.read_bytes(), str(path))


def parse_bytes(data: bytes, name: str) -> object:
    """As JSON if the name ends in .json, and else as TOML."""
    try:
        text = data.decode("utf-8-sig")
        return json.loads(text) if name.lower().endswith(".json") else tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise InputError(
            f'{name}: {error}. Text goes in straight "quotes", as does a key with spaces or '
            "brackets, and numbers take a decimal point."
        ) from None
    except RecursionError:
        raise InputError(f"{name}: its lists or tables are nested too deeply.") from None
