"""This file makes the directory a package, so that mypy can tell its run.py from that of ../mutation."""
