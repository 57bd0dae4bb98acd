from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import msgspec
from grpc_health.v1 import health, health_pb2_grpc

messages, services = grpc.protos_and_services("stock/stock.proto")


class Row(msgspec.Struct):
    item: str
    count: int


class Stock(services.StockServicer):
    def __init__(self, file: Path) -> None:
        self.levels = {row.item: row.count for row in msgspec.json.decode(file.read_bytes(), type=list[Row])}

    def Look(self, request: messages.Item, context: grpc.ServicerContext) -> messages.Level:
        return messages.Level(count=self.levels[request.name])


def start(address: str) -> grpc.Server:
    server = grpc.server(ThreadPoolExecutor(2))
    services.add_StockServicer_to_server(Stock(Path("levels.json")), server)
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    server.add_insecure_port(address)
    server.start()
    return server
