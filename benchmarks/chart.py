"""Draw what `benchmarks.speed --out` recorded.

python -m benchmarks.chart TIMINGS.jsonl docs/speed.svg
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

BASE = "usual script"
COLOURS = {BASE: "#c9ccd1", "tuned script": "#8b9099", "vqa-pipe": "#1f6feb", "vqa-pipe --fast": "#79b8ff"}
BAR = 0.21


def main(timings, out):
    races = defaultdict(dict)  # a later timing of the same work replaces an earlier one
    for race in map(json.loads, Path(timings).read_text().splitlines()):
        medians = {name: statistics.median(each["seconds"]) for name, each in race["results"].items()}
        races[f"{race['work']}, {race['input']}"] |= medians
    races = {name: race for name, race in races.items() if BASE in race}
    seconds = {name: [race.get(name, np.nan) for race in races.values()] for name in COLOURS}
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}
    figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.6 * len(races)), layout="constrained")
    for place, (name, colour) in enumerate(COLOURS.items()):
        speeds = np.divide(seconds[BASE], seconds[name])
        bars = axes.barh(np.arange(len(races)) + BAR * (place - 1.5), speeds, BAR, color=colour, label=name)
        axes.bar_label(bars, fmt="%.1fx", padding=3, fontsize=7.5)
    axes.set_yticks(range(len(races)), list(races))
    axes.set(xlabel="Speed, as a multiple of the usual script's", ylim=(len(races) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
