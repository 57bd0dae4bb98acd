from bs4 import BeautifulSoup
from dateutil import parser

PAGE = "<ul><li data-at='3 March 2024 10:15'>Disk full<li data-at='2024-04-01'>Slow replies</ul>"


def incidents() -> dict[str, str]:
    items = BeautifulSoup(PAGE, "lxml").find_all("li")
    return {parser.parse(item["data-at"]).isoformat(): item.text for item in items}
