import grpc

from stock.server import messages, services, start

ADDRESS = "127.0.0.1:50051"

server = start(ADDRESS)
with grpc.insecure_channel(ADDRESS) as channel:
    print(services.StockStub(channel).Look(messages.Item(name="kettle"), timeout=60).count)
server.stop(None)
