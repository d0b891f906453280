"""Shows the times that peers.py measures, as a Markdown table and as an SVG chart."""

from dataclasses import dataclass
from html import escape

# The parts of the work that a time can cover.
PIXELS_TO_BOXES = "pixels to boxes"
NETWORK_ONLY = "network only"
GPU_TIME = "GPU time"
FLOOR = "direct convolution's floor"

# The chart's layout, in pixels.
CHART_WIDTH = 830
BARS_LEFT = 360
BARS_TOP = 42
BOTTOM_MARGIN = 10
LONGEST_BAR = 330
BAR_HEIGHT = 19
ROW_HEIGHT = 26

OUR_COLOR = "#1668b8"
PEER_COLOR = "#a0a6ad"


@dataclass
class Row:
    engine: str
    covers: str
    # The milliseconds for a single image, and for each image of a batch.
    one: float | None
    batch: float | None
    ours: bool


def figure(value: float | None) -> str:
    """Writes a number with at least three significant digits."""
    if value is None:
        return ""
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def markdown_table(headers: list[str], lines: list[list[str]]) -> str:
    """Each line has an engine, the work that its times cover, and a figure for each header."""
    titles = ["Engine", "Covers", *headers]
    alignments = ["---", "---"] + ["--:"] * len(headers)
    return "\n".join(f"| {' | '.join(line)} |" for line in [titles, alignments, *lines])


def table(rows_by_size: dict[str, list[Row]]) -> str:
    """A table with a line for each engine, and two columns for each size."""
    headers = []
    for size in rows_by_size:
        name = size.replace("x", "×")
        headers += [name, f"{name} in a batch"]
    figures: dict[tuple[str, str], list[str]] = {}
    for index, rows in enumerate(rows_by_size.values()):
        for row in rows:
            # The name of sgemm ends with its rate, which is measured anew at each size.
            engine = row.engine.split(" at ")[0]
            line = figures.setdefault((engine, row.covers), [""] * len(headers))
            line[2 * index] = figure(row.one)
            line[2 * index + 1] = figure(row.batch)
    return markdown_table(headers, [[engine, covers, *line] for (engine, covers), line in figures.items()])


def chart(title: str, rows: list[Row], batched: bool) -> str:
    """Draws each engine's images a second as a bar, with the fastest at the top."""
    shown = [NETWORK_ONLY, GPU_TIME if batched else PIXELS_TO_BOXES]
    bars = []
    for row in rows:
        ms = row.batch if batched else row.one
        if ms and row.covers in shown:
            bars.append((ms, row))
    bars.sort(key=lambda bar: bar[0])

    height = BARS_TOP + ROW_HEIGHT * len(bars) + BOTTOM_MARGIN
    size = f'width="{CHART_WIDTH}" height="{height}"'
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="font: 13px sans-serif">',
        f'<rect {size} fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">Images a second: {escape(title)}</text>',
    ]
    for index, (ms, row) in enumerate(bars):
        fastest_ms = bars[0][0]
        elements += labelled_bar(row, ms, top=BARS_TOP + ROW_HEIGHT * index, length=LONGEST_BAR * fastest_ms / ms)
    return "\n".join([*elements, "</svg>\n"])


def labelled_bar(row: Row, ms: float, top: int, length: float) -> list[str]:
    """The SVG elements of one bar, with the engine on its left and the figures on its right."""
    label = row.engine if row.ours else f"{row.engine} ({row.covers})"
    color = OUR_COLOR if row.ours else PEER_COLOR
    baseline = top + 14
    return [
        f'<text x="{BARS_LEFT - 8}" y="{baseline}" text-anchor="end">{escape(label)}</text>',
        f'<rect x="{BARS_LEFT}" y="{top}" width="{length:.1f}" height="{BAR_HEIGHT}" fill="{color}"/>',
        f'<text x="{BARS_LEFT + 6 + length:.1f}" y="{baseline}">{figure(1000 / ms)} ({figure(ms)} ms)</text>',
    ]


def print_row(cells: list[str]) -> None:
    """Prints one row of a Markdown table at once, since the next may take minutes."""
    print(f"| {' | '.join(cells)} |", flush=True)
