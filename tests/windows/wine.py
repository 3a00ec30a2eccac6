"""Installs Python for Windows and Evohedra's wheel under Wine, into .wine, and runs programs there.

PyTorch is left out, so these tests are also those of a machine that has none.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / ".wine"
PYTHON_FOLDER = PREFIX / "drive_c" / "Python"
PYTHON = ["wine", str(PYTHON_FOLDER / "python.exe")]
EVOHEDRA = ["wine", str(PYTHON_FOLDER / "Scripts" / "evohedra.exe")]
VERSION = "3.11"
BASH_FOLDER = r"C:\Python\Library\usr\bin"
ONLY_ON_WINDOWS = ["colorama", "tzdata"]
"""pip chooses a library's dependencies for the system that it runs on, and would miss these."""


def environment(*more_folders):
    own = {name: one for name, one in os.environ.items() if not name.startswith("PYTHON")}
    return own | {
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        # numpy needs functions that Wine's own C library lacks.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
        "WINEPATH": ";".join([r"C:\Python", r"C:\Python\Scripts", *more_folders]),
    }


def _run(*command, **options):
    """Python under Wine does not start if its output is a file."""
    pipes = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, env=environment(), check=False, **pipes, **options)
    if done.returncode:
        sys.exit(done.stdout)


async def _install_python():
    import rattler

    wanted = [f"python {VERSION}.*", "pip", "m2-bash"]
    records = await rattler.solve(["conda-forge"], wanted, platforms=["win-64", "noarch"])
    platform = rattler.Platform("win-64")
    await rattler.install(records, PYTHON_FOLDER, platform=platform, show_progress=False)


def _add_random_numbers():
    """Wheels that are built with Rust need ProcessPrng, which Wine 8 has under another name."""
    folder = PREFIX / "drive_c" / "windows" / "system32"
    exports = PREFIX / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    library = folder / "bcryptprimitives.dll"
    if not library.exists():
        _run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", exports, "-o", library)


def _install_libraries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [one for one in project["dependencies"] if not one.startswith("torch")]
    _run(
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"),
        *("--platform=win_amd64", f"--python-version={VERSION}"),
        *("--target", PYTHON_FOLDER / "Lib" / "site-packages", *wanted, *ONLY_ON_WINDOWS),
    )


def install_windows():
    shutil.rmtree(PREFIX, ignore_errors=True)
    _run("wine", "winecfg", "-v", "win10")
    asyncio.run(_install_python())
    _add_random_numbers()
    _install_libraries()


def install_wheel():
    shutil.rmtree(folder := PREFIX / "dist", ignore_errors=True)
    _run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    options = ("--quiet", "--no-deps", "--no-index", "--force-reinstall")
    _run(*PYTHON, "-m", "pip", "install", *options, wheel.name, cwd=folder)


if __name__ == "__main__":
    {"windows": install_windows, "wheel": install_wheel}[sys.argv[1]]()
    os._exit(0)  # Rattler's threads can abort the interpreter as it shuts down.
