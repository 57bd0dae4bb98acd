from flask import Flask

from service import feed


def create_app() -> Flask:
    app = Flask(__name__)
    app.add_url_rule("/", view_func=feed.render)
    return app
