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
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "-.", ":")
_PERCENTS = (0.001, 0.01, 0.1, 1, 5, 20, 50)

Curve = tuple[Floats, Floats]


def det(curves: Mapping[str, Curve], unquantised: Mapping[str, Curve] | None = None) -> str:
    """Detection error trade-offs on normal-deviate axes. Unquantised twins are dashed."""
    axes = _axes(7.6, 5)
    lines = []
    for number, (name, curve) in enumerate(curves.items()):
        colour = _COLOURS[number % len(_COLOURS)]
        dashes = _DASHES[number // len(_COLOURS) % len(_DASHES)]
        lines += axes.plot(*map(_deviate, curve), dashes, color=colour, linewidth=1.8)
        if unquantised and name in unquantised:
            axes.plot(*map(_deviate, unquantised[name]), "--", color=colour, linewidth=0.9)
    axes.axline((0, 0), slope=1, color="#999", linewidth=0.6)
    least = np.min([rates[rates > 0].min(initial=0.01) for rates, _ in curves.values()])
    for axis, limit, lowest in (
        (axes.xaxis, axes.set_xlim, least),
        (axes.yaxis, axes.set_ylim, 1e-3),
    ):
        axis.set_ticks(ndtri(np.divide(_PERCENTS, 100)), [f"{each:g}" for each in _PERCENTS])
        limit(ndtri(max(lowest, 1e-5) * 0.7), ndtri(0.7))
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


def _deviate(rates: Floats) -> Floats:
    deviates: Floats = ndtri(np.clip(rates, 1e-9, 1 - 1e-9))
    return deviates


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
