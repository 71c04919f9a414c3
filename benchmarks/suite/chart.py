"""One SVG chart: the wall times of docweir and its peers, on one scale for each workload."""

from suite import rows
from suite.goals import medians

_WIDTH, _MARGIN, _BARS_START, _LONGEST_BAR = 760, 24, 270, 400
_LINE, _GAP = 22, 10
_STYLE = (
    "text { font: 13px system-ui, Helvetica, Arial, sans-serif; fill: #24292f }"
    ".bold { font-weight: bold } .faint { fill: #57606a }"
    ".ours { fill: #1f6feb } .theirs { fill: #afb8c1 }"
)


def chart(results):
    wall = {key: one["wall"] for key, one in medians(results["runs"]).items()}
    options = results["options"]
    titles = {
        "F": f"F: {options['files']:,} text files, chunked and stored",
        "R": f"R: {options['rows']:,} CSV rows through five steps",
    }
    shapes, top = [], _MARGIN
    for workload, title in titles.items():
        if times := {key: wall[key] for key in wall if key[0].partition(",")[0] == workload}:
            shapes.append(_text(_MARGIN, top, title, "bold"))
            top = _draw_bars(shapes, times, top + _LINE) + _LINE
    note = f"Wall time with start-up; shorter is better. {results['machine']}."
    shapes.append(_text(_MARGIN, top, note, "faint"))
    height = top + _LINE + _MARGIN // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" role="img">',
            "<title>Wall times of docweir and its peers</title>",
            f"<style>{_STYLE}</style>",
            f'<rect width="{_WIDTH}" height="{height}" rx="6" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _draw_bars(shapes, times, top):
    """Returns where they end."""
    scale, previous = _LONGEST_BAR / max(times.values()), None
    for (work, tool), seconds in times.items():
        if work != previous:
            top, previous = top + _GAP, work
            phase = "yardstick" if tool == rows.LOOP else work.partition(", ")[2]
            shapes.append(_text(_MARGIN, top, phase))
        length, is_ours = seconds * scale, tool == "docweir"
        shapes += [
            _text(_BARS_START - 8, top, tool, "" if is_ours else "faint", "end"),
            f'<rect x="{_BARS_START}" y="{top + 2}" width="{length:.1f}" height="{_LINE - 6}" '
            f'rx="2" class="{"ours" if is_ours else "theirs"}"/>',
            _text(
                _BARS_START + length + 6, top, f"{seconds:.1f} s", "bold" if is_ours else "faint"
            ),
        ]
        top += _LINE
    return top


def _text(x, top, text, style="", anchor="start"):
    return f'<text x="{x:.0f}" y="{top + 15}" class="{style}" text-anchor="{anchor}">{text}</text>'
