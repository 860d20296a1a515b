"""The report's charts, as SVG images that a page can hold inline."""

import base64
import io
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from facegate.arrays import Floats
from facegate_trainer.evaluation.metrics.rates import Scores

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_DASHES = ("-", "-.", ":")
_MARKERS = "osD^vP*X"
_TICKS = (1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5)
_HIGHEST = 0.7

Curve = tuple[Floats, Floats]


def det(curves: Mapping[str, Curve], unquantised: Mapping[str, Curve] | None = None) -> str:
    """Detection error trade-offs on normal-deviate axes. Unquantised twins are dashed.

    Such axes have no zero, so each starts with a place marked 0, just short of its least rate. A
    system with no errors runs along both of those.
    """
    axes, twins = _axes(9, 4.6), unquantised or {}
    every = [*curves.values(), *twins.values()]
    least = [min(each[side][each[side] > 0].min(initial=0.01) for each in every) for side in (0, 1)]
    zeros = ndtri(least) - 0.3

    def place(curve: Curve) -> Floats:
        deviates: Floats = np.maximum(ndtri(np.minimum(curve, 0.999)), zeros[:, None])
        return deviates

    lines = []
    for number, (name, curve) in enumerate(curves.items()):
        colour = _COLOURS[number % len(_COLOURS)]
        dashes = _DASHES[number // len(_COLOURS) % len(_DASHES)]
        # Markers at staggered places keep curves apart where they lie on each other.
        marks = {"marker": _MARKERS[number % len(_MARKERS)], "markersize": 5}
        (line,) = axes.plot(*place(curve), dashes, color=colour, linewidth=1.5)
        line.set(markevery=(0.2 * number / len(curves), 0.2), **marks)
        lines.append(line)
        if name in twins:
            axes.plot(*place(twins[name]), "--", color=colour, linewidth=0.9)
    axes.axline((0, 0), slope=1, color="#999", linewidth=0.6)
    for axis, lowest, zero in zip((axes.xaxis, axes.yaxis), least, zeros, strict=True):
        ticks = [rate for rate in _TICKS if rate >= lowest]
        axis.set_ticks([zero, *ndtri(ticks)], ["0", *(f"{100 * rate:g}" for rate in ticks)])
    axes.set(xlim=(zeros[0] - 0.08, ndtri(_HIGHEST)), ylim=(zeros[1] - 0.08, ndtri(_HIGHEST)))
    axes.set(xlabel="False accepts (%)", ylabel="False rejects (%)")
    axes.grid(color="#e6e6e6")
    _legend(axes, lines, list(curves))
    return _image(axes)


def histogram(scores: Scores, threshold: float | None) -> str:
    """Both kinds of score, on a logarithmic scale because errors are made in the tails."""
    axes = _axes(7.6, 2.8)
    kinds = [each[np.isfinite(each)] for each in (scores.genuine, scores.impostor)]
    edges = np.histogram_bin_edges([end for each in kinds for end in (*each[:1], *each[-1:])], 60)
    bars = [
        axes.stairs(np.histogram(each, edges)[0], edges, fill=True, alpha=0.55, color=colour)
        for each, colour in zip(kinds, _COLOURS, strict=False)
    ]
    if threshold is not None and np.isfinite(threshold):
        axes.axvline(threshold, color="black", linewidth=1)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="Score", ylabel="Claims")
    _legend(axes, bars, ["genuine", "impostor"])
    return _image(axes)


def waiting(seconds: Sequence[float]) -> str:
    """The share of openings that took at most so long."""
    axes = _axes(5.6, 2.8)
    shares = np.linspace(0, 1, 201)
    axes.plot(np.quantile(seconds, shares), 100 * shares, color=_COLOURS[0])
    axes.set(xlabel="Seconds from claim to opening", ylabel="Opened by then (%)", xlim=(0, None))
    axes.grid(color="#e6e6e6")
    return _image(axes)


def data_address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _axes(width: float, height: float) -> Axes:
    axes = Figure((width, height), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _legend(axes: Axes, marks: Sequence[matplotlib.artist.Artist], names: Sequence[str]) -> None:
    legend = axes.legend(
        marks, names, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # A name with two dollar signs is still a name.


def _image(axes: Axes) -> str:
    stream = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    # The browser draws the text, so that any script shows, and the same run gives the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "facegate"}):
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return data_address("image/svg+xml", stream.getvalue())
