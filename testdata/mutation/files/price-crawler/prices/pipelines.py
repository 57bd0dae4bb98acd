from decimal import Decimal

from itemadapter import ItemAdapter


class InCents:
    def process_item(self, item: object, spider: object = None) -> object:
        fields = ItemAdapter(item)
        fields["price"] = int(Decimal(fields["price"]) * 100)
        return item
