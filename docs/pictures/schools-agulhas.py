"""Schools beside lone fish, by the error of their compass. It takes about five minutes."""

import numpy as np
from matplotlib import pyplot

from benchmarks.schools_agulhas import study
from migrata.report import COLOURS


def picture():
    rows = study()
    figure, panels = pyplot.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
    measures = (
        ("arrived", 100, "Arrived within 90 days (%)"),
        ("days", 1, "Mean days of those that arrived"),
    )
    for panel, (measure, factor, title) in zip(panels, measures, strict=True):
        for way, name, colour, shift in (
            ("school", "In schools", COLOURS[0], -1),
            ("alone", "Alone", COLOURS[1], 1),
        ):
            mean, margin = np.transpose([row[f"{measure}_{way}"] for row in rows.values()]) * factor
            panel.errorbar(np.array(list(rows)) + shift, mean, margin, fmt="o-", color=colour, label=name)
        panel.set(xlabel="Error of the compass (degrees)", ylabel=title, xticks=list(rows))
        panel.set_ylim(0, 100 if measure == "arrived" else 90)
        panel.spines[["top", "right"]].set_visible(False)
    panels[1].legend(frameon=False, loc="lower right", title="Bars are 95% intervals")
    return figure
