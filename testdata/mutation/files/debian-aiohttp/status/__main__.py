import asyncio

import psutil
from aiohttp import web

from . import feeds

try:
    import uvloop
except ImportError:
    pass
else:
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())


async def index(request: web.Request) -> web.Response:
    return web.json_response({"running": psutil.Process().is_running(), "incidents": feeds.incidents()})


app = web.Application()
app.add_routes([web.get("/", index)])
web.run_app(app, host="127.0.0.1", port=8000)
