from collections.abc import Iterator

import scrapy
from scrapy.http import Response


class Shop(scrapy.Spider):
    name = "prices"
    start_urls = ("file:///app/pages/first.html",)

    def parse(self, response: Response) -> Iterator[object]:
        for row in response.css("li"):
            yield {"name": row.css("b::text").get(), "price": row.css("i::text").get()}
        yield from response.follow_all(css="a[rel=next]")
