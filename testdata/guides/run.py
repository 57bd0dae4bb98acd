#!/usr/bin/env python3
"""Runs the commands of docs/guides, and compares what they print with what the guides show.

In a ```console block, a line that starts with "$ " is a command, and the lines after it are its standard
output and error. A line "..." stands for any number of lines, and "..." within a line for any text.
The commands of one guide share a shell, which starts in the repository's root. Each address on loopback
gets a free port while it runs. Needs bash, curl, docker-registry, jq and skopeo.
"""

import argparse
import contextlib
import difflib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROMPT = "$ "
ANY = "..."
ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
SEPARATOR = "\x1e"
COLUMNS = 110
SECONDS = 120


@dataclass
class Step:
    command: str
    shown: list[str]


Part = str | Step


def parse(text: str) -> list[Part]:
    """The guide as its lines, with one step for each command and its output."""
    parts: list[Part] = []
    in_console = False
    for line in text.splitlines():
        if line.startswith("```"):
            in_console = line == "```console"
            parts.append(line)
        elif not in_console:
            parts.append(line)
        elif line.startswith(PROMPT):
            parts.append(Step(line.removeprefix(PROMPT), []))
        elif isinstance(parts[-1], Step):
            parts[-1].shown.append(line)
        else:
            raise ValueError(f"a console block starts without a command: {line}")
    return parts


def render(parts: list[Part]) -> str:
    lines: list[str] = []
    for part in parts:
        lines += [part] if isinstance(part, str) else [PROMPT + part.command, *part.shown]
    return "".join(f"{line}\n" for line in lines)


def fits(shown: list[str], printed: list[str]) -> bool:
    def pattern(line: str) -> str:
        return r"(?:.*\n)*" if line == ANY else ".*".join(map(re.escape, line.split(ANY))) + r"\n"

    return re.fullmatch("".join(map(pattern, shown)), "".join(f"{line}\n" for line in printed)) is not None


def updated(shown: list[str], printed: list[str]) -> list[str]:
    """What was printed, with each line of the guide that has "..." in it and still fits."""
    if fits(shown, printed):
        return shown
    patterns = [line for line in shown if ANY in line and line != ANY]
    return [next((it for it in patterns if fits([it], [line])), line) for line in printed]


def free_addresses(addresses: set[str]) -> dict[str, str]:
    with contextlib.ExitStack() as stack:
        listeners = {it: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for it in addresses}
        return {it: f"127.0.0.1:{listener.getsockname()[1]}" for it, listener in listeners.items()}


def readdress(text: str, addresses: dict[str, str]) -> str:
    return ADDRESS.sub(lambda found: addresses.get(found[0], found[0]), text)


def run(commands: list[str], loadline: Path, work: Path) -> list[list[str]]:
    """The lines that each command prints."""
    # The separator keeps the status of the command before it, for `echo $?`.
    script = f"separate() {{ local status=$?; printf '{SEPARATOR}'; return $status; }}\n"
    script += "".join(f"{command}\nseparate\n" for command in commands)
    addresses = free_addresses(set(ADDRESS.findall(script)))
    (work / "bin").mkdir()
    (work / "bin/loadline").symlink_to(loadline)
    environment = {
        "PATH": f"{work / 'bin'}:{os.environ['PATH']}",
        "HOME": str(work),
        "TMPDIR": str(work),
        "COLUMNS": str(COLUMNS),
        "LC_ALL": "C.UTF-8",
    }
    # A file, since a server that is left running would keep a pipe open.
    with (work / "output").open("wb") as output:
        shell = subprocess.Popen(
            ["bash", "-c", readdress(script, addresses)],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    text = readdress((work / "output").read_text("utf-8"), {free: it for it, free in addresses.items()})
    *outputs, rest = text.split(SEPARATOR)
    if len(outputs) < len(commands):
        raise ValueError(f"`{commands[len(outputs)]}` ended the shell or ran out of time:\n{rest}")
    return [[line.rstrip() for line in it.splitlines()] for it in outputs]


def check(guide: Path, loadline: Path, update: bool) -> bool:
    before = guide.read_text("utf-8")
    parts = parse(before)
    steps = [part for part in parts if isinstance(part, Step)]
    if not steps:
        raise ValueError("it has no commands")
    with tempfile.TemporaryDirectory() as work:
        outputs = run([step.command for step in steps], loadline, Path(work))
    for step, printed in zip(steps, outputs, strict=True):
        step.shown = updated(step.shown, printed)
    after = render(parts)
    if after == before:
        print(f"{guide.name}: {len(steps)} commands print what is shown")
        return True
    difference = difflib.unified_diff(before.splitlines(), after.splitlines(), guide.name, "run", lineterm="")
    print(*difference, sep="\n")
    if update:
        guide.write_text(after, "utf-8")
    return update


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to run")
    parser.add_argument("--update", action="store_true", help="rewrite each output that no longer fits")
    args = parser.parse_args()
    if not args.loadline.is_file():
        parser.error(f"{args.loadline} is no file")
    passed = []
    for guide in sorted((ROOT / "docs/guides").glob("*.md")):
        try:
            passed.append(check(guide, args.loadline.resolve(), args.update))
        except ValueError as error:
            print(f"{guide.name}: {error}", file=sys.stderr)
            passed.append(False)
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
