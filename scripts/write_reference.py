"""Write the generated parts of the manual from the components' declarations."""

from pathlib import Path

from docweir.config.reference import manual
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.migration import with_tables
from docweir.dialects.norconex.base import NORCONEX

DOCS = Path(__file__).parents[1] / "docs"

(DOCS / "reference.md").write_text(manual(), "utf-8", newline="\n")
for catalogue in (LUCILLE, NORCONEX):
    page = DOCS / f"{catalogue.name}.md"
    page.write_text(with_tables(page.read_text("utf-8"), catalogue), "utf-8", newline="\n")
