"""Times as a Markdown table and as an SVG chart."""

from dataclasses import dataclass
from html import escape


@dataclass
class Row:
    engine: str
    covers: str
    one: float | None
    batch: float | None
    ours: bool


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(sizes: dict[str, list[Row]]) -> str:
    header = [f"{size.replace('x', '×')}{kind}" for size in sizes for kind in ["", " in a batch"]]
    cells: dict[tuple[str, str], list[str]] = {}
    for column, rows in enumerate(sizes.values()):
        for row in rows:
            # The rate of sgemm is measured anew at each size.
            line = cells.setdefault((row.engine.split(" at ")[0], row.covers), [""] * len(header))
            line[2 * column : 2 * column + 2] = figure(row.one), figure(row.batch)
    lines = [["Engine", "Covers", *header], ["---", "---", *["--:"] * len(header)]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines + [[*key, *line] for key, line in cells.items()])


def chart(title: str, rows: list[Row], batched: bool) -> str:
    """Images a second, as bars."""
    shown = [row for row in rows if row.covers in ["network only", "GPU time" if batched else "pixels to boxes"]]
    bars = sorted(((ms, row) for row in shown if (ms := row.batch if batched else row.one)), key=lambda bar: bar[0])
    height = 52 + 26 * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" style="font: 13px sans-serif">',
        f'<rect width="760" height="{height}" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">Images a second: {escape(title)}</text>',
    ]
    for index, (ms, row) in enumerate(bars):
        y, width = 42 + 26 * index, 330 * bars[0][0] / ms
        label = row.engine if row.ours else f"{row.engine} ({row.covers})"
        parts += [
            f'<text x="282" y="{y + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="290" y="{y}" width="{width:.1f}" height="19" fill="{"#1668b8" if row.ours else "#a0a6ad"}"/>',
            f'<text x="{296 + width:.1f}" y="{y + 14}">{figure(1000 / ms)} ({figure(ms)} ms)</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
