from pathlib import Path

import typer

app = typer.Typer()


@app.command()
def report(source: Path, staging: Path = Path("/tmp/sales.parquet")) -> None:
    """Print each shop's sales by week."""
    # Importing here keeps --help quick.
    from sales import pipeline

    pipeline.stage(source, staging)
    for shop, week, total in pipeline.totals(staging):
        typer.echo(f"{shop} {week} {total:.2f}")
