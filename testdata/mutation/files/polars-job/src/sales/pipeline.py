from pathlib import Path

import duckdb
import polars as pl


def stage(source: Path, target: Path) -> None:
    sales = pl.scan_csv(source, try_parse_dates=True)
    sales.with_columns(week=pl.col("day").dt.week()).collect().write_parquet(target)


def totals(staged: Path) -> list[tuple[str, int, float]]:
    query = "SELECT shop, week, sum(amount) FROM read_parquet(?) GROUP BY ALL ORDER BY ALL"
    return duckdb.execute(query, [str(staged)]).fetchall()
