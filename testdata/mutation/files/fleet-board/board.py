import pandas as pd
import plotly.express as px
from dash import Dash, dcc, html
from flask import Flask

totals = pd.read_csv("trips.csv").groupby("van", as_index=False).sum()

server = Flask(__name__)
app = Dash(__name__, server=server, url_base_pathname="/board/")
app.layout = html.Div([html.H1("Fleet"), dcc.Graph(figure=px.bar(totals, x="van", y="km"))])


@server.get("/")
def summary() -> dict[str, object]:
    return {"km": int(totals.km.sum()), "board": "/board/"}
