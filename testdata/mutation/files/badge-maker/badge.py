import datetime

import cairo
import click
import gi
from babel.dates import format_date

gi.require_version("Pango", "1.0")
gi.require_version("PangoCairo", "1.0")
from gi.repository import Pango, PangoCairo  # noqa: E402


@click.command()
@click.option("--locale", default="en")
@click.argument("name")
def main(locale: str, name: str) -> None:
    surface = cairo.ImageSurface(cairo.FORMAT_ARGB32, 400, 120)
    context = cairo.Context(surface)
    layout = PangoCairo.create_layout(context)
    layout.set_font_description(Pango.FontDescription("DejaVu Sans 18"))
    layout.set_text(f"{name}\n{format_date(datetime.date(2024, 3, 1), 'long', locale)}")
    PangoCairo.show_layout(context, layout)
    surface.write_to_png("/tmp/badge.png")
    click.echo(layout.get_pixel_size())


if __name__ == "__main__":
    main()
