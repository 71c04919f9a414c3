"""Write docs/reference.md from the components' declarations."""

from pathlib import Path

from docweir.config.reference import manual

(Path(__file__).parents[1] / "docs/reference.md").write_text(manual(), "utf-8", newline="\n")
