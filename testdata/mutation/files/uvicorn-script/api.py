import jwt
import orjson
import structlog
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from config import settings

log = structlog.get_logger()
# The key is fixed so that the token is the same on every run.
KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


async def token(request: Request) -> Response:
    subject = request.query_params.get("user", "guest")
    log.info("issuing", subject=subject)
    signed = jwt.encode({"iss": settings.issuer, "sub": subject}, KEY, algorithm="EdDSA")
    return Response(orjson.dumps({"token": signed}), media_type="application/json")


app = Starlette(routes=[Route("/", token)])
