"""The report's charts as Plotly figures."""

import json
import re
from pathlib import Path

import pytest
from plotly.graph_objects import Figure

from helpers import drive, mixture, spec, start


@pytest.mark.slow
def test_the_figures_are_the_charts_of_the_report():
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", "max": 0.9}]
    variables = [mixture("abc", "metals", min_amount=0.1)]
    with start(spec(variables, objectives=objectives, batch=12)) as campaign:
        assert campaign.figures() == {}
        drive(campaign, lambda point: {"y": point["a"], "cost": point["b"]}, 2)
        figures = campaign.figures()
        campaign.report("report.html", analyse=False)
    names = ["pareto", "progress/y", "trust/y", "trust/cost", "use", "groups", "mixture/metals"]
    assert list(figures) == [*names, "contour/y"]
    page = Path("report.html").read_text("utf-8")
    charts = re.findall(r'<div class="chart[ "].*?json">(.*?)</script>', page)
    for figure, chart in zip(map(figures.get, names), map(json.loads, charts), strict=True):
        assert figure.data == Figure(chart).data
