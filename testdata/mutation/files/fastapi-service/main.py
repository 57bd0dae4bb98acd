from fastapi import FastAPI
from svc import pictures

app = FastAPI()


@app.get("/")
def index() -> dict[str, int]:
    return {"bytes": len(pictures.gradient())}
