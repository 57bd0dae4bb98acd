"""Reads verdicts.toml. As a program, it lists the small cases."""

import tomllib
from pathlib import Path
from typing import Any

Case = dict[str, Any]


def cases() -> dict[str, Case]:
    text = (Path(__file__).resolve().parent.parent / "verdicts.toml").read_text()
    return {case["name"]: case for case in tomllib.loads(text)["case"]}


def small() -> list[str]:
    return [name for name, case in cases().items() if case.get("small")]


if __name__ == "__main__":
    print("\n".join(small()))
