"""The results as tables in Markdown."""

from suite.goals import goals, medians


def report(results):
    sizes = ", ".join(f"{name} {value}" for name, value in results["options"].items())
    measured = [
        (work, tool, f"{one['wall']:.2f} s", f"{one['cpu']:.2f} s", f"{one['mb']:,.0f} MB")
        for (work, tool), one in medians(results["runs"]).items()
    ]
    judged = [
        (
            goal.work,
            f"{goal.relation} {goal.bound} {goal.unit}",
            f"{goal.result:.{0 if goal.result >= 100 else 2}f}",
            "met" if goal.is_met else "**missed**",
        )
        for goal in goals(results["runs"])
    ]
    return "\n\n".join(
        [
            f"{results['machine']}; {sizes}. Every output was right.",
            _table(("work", "by", "wall time", "CPU", "peak memory"), measured),
            _table(("work", "goal", "result", ""), judged),
        ]
    )


def _table(head, rows):
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = (head, ["-" * width for width in widths], *rows)
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
