from quart import Quart, render_template_string
from sqlalchemy import select

from .db import Base, Note, Session, engine

app = Quart(__name__)


@app.before_serving
async def prepare() -> None:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with Session.begin() as session:
        session.add_all([Note(text="buy tea & milk"), Note(text="water the fern")])


@app.get("/")
async def index() -> str:
    async with Session() as session:
        notes = (await session.scalars(select(Note).order_by(Note.id))).all()
    return await render_template_string("{% for n in notes %}<p>{{ n.text }}{% endfor %}", notes=notes)
