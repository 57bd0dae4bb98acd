import psycopg2.extensions
from lxml import etree


def render() -> bytes:
    """Describe the database as libpq parses its address, which needs no server."""
    settings = psycopg2.extensions.parse_dsn("postgresql://reader@localhost/orders")
    return etree.tostring(etree.Element("database", settings))
