#!/usr/bin/env python3
"""Fills a layer with Debian packages, as `RUN apt-get install` would on the image so far."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "mutation"))

from builder import Build, BuildError, packed

SETTINGS = {"Env": ["PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"]}
# Without this policy, a package would start its server on the machine's own network.
PREPARE = "printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d"
OPTIONS = "-o APT::Keep-Downloaded-Packages=false -o Dir::Cache::pkgcache= -o DPkg::Options::=--force-unsafe-io"


def package_lists(image: Path, shared: Path) -> Path:
    """Return an overlay directory with apt's lists, which all layers of a build use and none keeps."""
    if not shared.exists():
        shared.mkdir()
        Build(image, SETTINGS, shared).follow(f"RUN {PREPARE} && apt-get {OPTIONS} update")
    return shared / "0" / "upper"


def main(image: Path, tree: Path, shared: Path, packages: list[str]) -> None:
    build = Build(image, SETTINGS, Path(os.environ["TMPDIR"]), [package_lists(image, shared)])
    build.follow(f"RUN apt-get {OPTIONS} install --yes --no-install-recommends {' '.join(packages)}")
    subprocess.run(
        ["tar", "-C", tree, "--numeric-owner", "-xf", "-"], input=packed(build.uppers[-1]), check=True
    )


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
    except BuildError as error:
        sys.exit(str(error))
