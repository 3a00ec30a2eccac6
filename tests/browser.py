"""Makes sure that the tests have a Chromium: the system's, Debian's, or else Playwright's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome")


if __name__ == "__main__" and not chromium():
    release = Path("/etc/os-release")
    if release.exists() and "ID=debian" in release.read_text().split() and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(
            ["apt-get", "install", "-y", "-qq", "--no-install-recommends", "chromium"], check=True
        )
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
