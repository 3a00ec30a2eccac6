"""Makes sure that the tests have their programs. On Debian, root gets Debian's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
SLURM = ["munged", "slurmctld", "slurmd", "sbatch"]
PACKAGES = {"ip": "iproute2", "nginx": "nginx-light", "glewlwyd": "glewlwyd"}
WINE = {"wine": "wine", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64"}


def which(program):
    return shutil.which(program, path=PATH)


def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome")


def firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


def has_slurm():
    return all(map(which, SLURM))


def install_packages():
    packages = [] if chromium() else ["chromium"]
    packages += [] if firefox() else ["firefox-esr"]
    packages += [] if has_slurm() else ["munge", "slurmctld", "slurmd", "slurm-client"]
    packages += [package for program, package in PACKAGES.items() if not which(program)]
    _install(packages)


def install_wine():
    _install([package for program, package in WINE.items() if not which(program)])


def _install(packages):
    release = Path("/etc/os-release")
    is_debian = release.exists() and "ID=debian" in release.read_text().split()
    if packages and is_debian and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages]
        subprocess.run(install, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def install_browser():
    """Playwright's own, where the system has none."""
    if not chromium():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    {"packages": install_packages, "browser": install_browser, "wine": install_wine}[sys.argv[1]]()
