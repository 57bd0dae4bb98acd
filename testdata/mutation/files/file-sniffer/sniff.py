#!/usr/bin/env python3
"""Records the type of each file of a directory in PostgreSQL, or prints the statements."""

import argparse
import hashlib
from pathlib import Path

import magic
import psycopg
from charset_normalizer import from_bytes
from psycopg import sql


def statement(file: Path) -> sql.Composed:
    data = file.read_bytes()
    text = from_bytes(data).best()
    return sql.SQL("INSERT INTO files VALUES ({}, {}, {}, {})").format(
        file.name, magic.from_buffer(data, mime=True), text and text.encoding, hashlib.sha256(data).hexdigest()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--database")
    args = parser.parse_args()
    statements = [statement(file) for file in sorted(args.directory.iterdir())]
    if args.database:
        with psycopg.connect(args.database) as connection:
            for each in statements:
                connection.execute(each)
    else:
        for each in statements:
            print(each.as_string())


if __name__ == "__main__":
    main()
