"""Check that each image behaves as verdicts.toml says."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import verdicts

SUITE = Path(__file__).resolve().parent.parent


def run(image: Path, probe: str) -> subprocess.CompletedProcess[str]:
    """Run a probe in the image's shell, or as plain words if it has none."""
    has_shell = (image / "rootfs/bin/sh").exists()
    script = (SUITE / "probes/prelude.sh").read_text() + probe
    command = ["/bin/sh", "-ec", script] if has_shell else shlex.split(probe)
    return subprocess.run(
        [SUITE / "enter.sh", image, *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


def confirm(image: Path, case: verdicts.Case, verbose: bool) -> bool:
    """Print and return whether a case's probe bears out its verdict."""
    if not (image / "env").exists():
        print(f"FAIL {case['name']}: not built")
        return False
    result = run(image, case["probe"])
    # A broken image may exit with 0: a silent fall-back to the CPU does.
    ok = case["probe_output"] in result.stdout and (result.returncode == 0 or not case["healthy"])
    print(f"{'ok  ' if ok else 'FAIL'} {case['name']} (exit {result.returncode})", flush=True)
    if verbose or not ok:
        print(result.stdout)
    return ok


def main() -> int:
    parser = argparse.ArgumentParser(prog="probe.sh", description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="show what every probe prints")
    parser.add_argument("out", metavar="OUT", type=Path, help="the directory given to build.sh")
    parser.add_argument("names", metavar="CASE", nargs="*", default=[], help="default: all")
    parser.add_argument("--small", action="store_true", help="default to the small cases")
    args = parser.parse_args()

    cases = verdicts.cases()
    for name in args.names:
        if name not in cases:
            parser.error(f"no case is called {name}")
    names = args.names or (verdicts.small() if args.small else list(cases))
    confirmed = [confirm(args.out / name, cases[name], args.verbose) for name in names]
    return 0 if all(confirmed) else 1


if __name__ == "__main__":
    sys.exit(main())
