"""Runs a program, and then writes the real path of each module and mapped file that it has loaded.

Usage: list_loaded.py OUT PROGRAM
"""

import os
import runpy
import sys


def main() -> None:
    out, program = sys.argv[1:]
    sys.argv, sys.path[0] = [program], os.path.dirname(program)
    runpy.run_path(program, run_name="__main__")
    # A lazy module would import more if it were asked for an attribute.
    modules = [it for it in list(sys.modules.values()) if issubclass(type(it), type(sys))]
    files = [object.__getattribute__(it, "__dict__").get("__file__") for it in modules]
    with open("/proc/self/maps") as maps:
        files += [line.split(maxsplit=5)[-1].strip() for line in maps]
    with open(out, "w") as listing:
        listing.writelines(f"{os.path.realpath(it)}\n" for it in set(files) if it and it.startswith("/"))


if __name__ == "__main__":
    main()
