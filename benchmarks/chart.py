"""Draw the speed of each workload relative to jitted JAX."""

from matplotlib import rc_context
from matplotlib.figure import Figure


def draw(rows, path):
    """One bar for each row of the tables that `peers` prints."""
    ratios = [row["JAX / ssagrad"] for row in rows]
    figure = Figure(figsize=(7, 1 + 0.22 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="JAX's time / ssagrad's time, for value and gradient")
    labels = [f"{row['workload']} {row['size']:,}" for row in rows]
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
    axes.set(xlim=(min(*ratios, 1) / 1.6, max(*ratios, 1) * 1.6), ylim=(len(rows), -1))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
