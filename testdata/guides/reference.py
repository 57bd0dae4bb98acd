#!/usr/bin/env python3
"""Rewrites the lists in the manual that repeat what the program prints.

Each list stands between "<!-- generated: KIND -->" and "<!-- end -->". The kinds are:

  commands         a table of the commands, from --help
  rules            the rules, each with a link to its page
  takers OPTION    the commands that take this option
  values OPTION    the values that `check --help` describes for this option
"""

import argparse
import difflib
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MARK = "<!-- generated:"
REGION = re.compile(r"(<!-- generated: (.+?) -->)(?:(?!<!--)[\s\S])*(<!-- end -->)")
COLUMNS = 160

# The page that describes each command.
PAGES = {
    "check": "verdicts.md",
    "inspect": "audit.md#one-image-inspect",
    "audit": "audit.md#many-images-audit",
    "ldd": "verdicts.md#seeing-what-was-followed",
    "graph": "verdicts.md#seeing-what-was-followed",
    "why": "verdicts.md#seeing-what-was-followed",
    "compat": "cuda.md",
    "host": "cuda.md#host-profiles",
    "push": "push.md",
    "gate": "gate.md",
    "cache": "cache.md",
    "rules": "reports.md#rules",
    "explain": "reports.md#rules",
    "schema": "#json",
    "completions": "install.md",
    "man": "install.md",
}


@dataclass(frozen=True)
class Program:
    path: Path

    def run(self, *arguments: str) -> str:
        # No variable is passed on, since some change the help's width, colour or text.
        return subprocess.check_output([self.path, *arguments], env={}, encoding="utf-8")

    def commands(self) -> dict[str, str]:
        """Each command's summary, by its name."""
        section = self.run("--help").partition("\nCommands:\n")[2].partition("\n\n")[0]
        lines = re.sub(r"\n {3,}", " ", section).splitlines()
        return {name: summary for name, summary in (it.split(maxsplit=1) for it in lines) if name != "help"}

    def option(self, command: str, option: str) -> str | None:
        """The help on one option of a command, if it has that."""
        entries = re.split(r"\n(?= {2}-\w, --| {6}--|\S)", self.run(command, "--help"))
        start = re.compile(rf" +(-\w, )?{re.escape(option)}(?![\w-])")
        return next((entry for entry in entries if start.match(entry)), None)


def listed(words: Iterable[str], conjunction: str) -> str:
    items = list(words)
    if not items:
        raise ValueError("the program's output has nothing for this list")
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]


def generate(program: Program, kind: str) -> str:
    match kind.split():
        case ["commands"]:
            commands = program.commands()
            if odd := sorted(commands.keys() ^ PAGES.keys()):
                raise ValueError(f"PAGES and the program differ in the commands {listed(odd, 'and')}")
            lines = [f"| [`{name}`]({PAGES[name]}) | {summary} |" for name, summary in commands.items()]
            return "\n".join(["\n", "| Command | Use |", "|---|---|", *lines, "\n"])
        case ["rules"]:
            ids = sorted(rule["id"] for rule in json.loads(program.run("rules", "--format", "json"))["rules"])
            text = f"The rules are {listed((f'[`{it}`](../rules/docs/{it}.md)' for it in ids), 'and')}."
            return f"\n\n{textwrap.fill(text, COLUMNS, break_on_hyphens=False)}\n\n"
        case ["takers", option]:
            return listed((f"`{it}`" for it in program.commands() if program.option(it, option)), "and")
        case ["values", option]:
            values = (program.option("check", option) or "").partition("Possible values:")[2]
            return listed((f"`{it}`" for it in re.findall(r"^ +- ([\w.-]+)", values, re.MULTILINE)), "or")
        case _:
            raise ValueError(f"no list is called {kind!r}")


def regenerated(program: Program, text: str) -> str:
    after, count = REGION.subn(lambda it: it[1] + generate(program, it[2]) + it[3], text)
    if count != text.count(MARK):
        raise ValueError("a list lacks its end mark")
    return after


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("loadline", metavar="LOADLINE", type=Path, help="the binary to run")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail on a difference")
    args = parser.parse_args()
    if not args.loadline.is_file():
        parser.error(f"{args.loadline} is no file")
    program, passed = Program(args.loadline.resolve()), True
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        name, before = str(page.relative_to(ROOT)), page.read_text("utf-8")
        try:
            after = regenerated(program, before)
        except (ValueError, OSError, subprocess.CalledProcessError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            passed = False
            continue
        if after == before:
            continue
        if args.check:
            difference = difflib.unified_diff(before.splitlines(), after.splitlines(), name, "new", lineterm="")
            print(*difference, sep="\n")
            print(f"{name} is out of date: run {parser.prog} without --check", file=sys.stderr)
            passed = False
        else:
            page.write_text(after, "utf-8")
            print(f"{name}: rewritten")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
