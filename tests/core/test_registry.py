import pytest

from docweir import ConfigError, Document, Pipeline
from docweir.core import registry
from docweir.core.options import relative_to

STAGE = """
class Tag(Stage):
    tag: str = "x"
    copy: int = 0

    def process(self, doc):
        doc["tag"] = self.tag
"""


def test_a_class_is_found_by_file_module_and_entry_point(project, monkeypatch):
    project.code(STAGE, "plug_in.py")
    project.write("plug_in-1.dist-info/METADATA", "Name: plug_in\nVersion: 1\n")
    project.write(
        "plug_in-1.dist-info/entry_points.txt", "[docweir.components]\ntag = plug_in:Tag\n"
    )
    monkeypatch.syspath_prepend(project.folder)
    with relative_to(project.folder):
        for name in ("plug_in.py:Tag", "plug_in:Tag", "tag"):
            assert registry.build("stage", name, {"tag": 7}).tag == "7"
    assert "tag" in registry.catalogue()["stage"]


@pytest.mark.parametrize(
    ("code", "name", "complaint"),
    [
        (STAGE, "mine.py:Tga", "Did you mean 'Tag'"),
        (STAGE, "other.py:Tag", "cannot read .*other.py"),
        (STAGE, "no_such_module:Tag", "cannot import no_such_module"),
        (STAGE, "csv", "is a handler, not a stage"),
        ("1 / 0", "mine.py:Tag", r"ZeroDivisionError.*mine.py, line 4"),
        ("def (", "mine.py:Tag", "SyntaxError.*line 4"),
        ("class Tag(Stage): pass", "mine.py:Tag", "needs a method `process`"),
        ("class Tag(Sink): pass", "mine.py:Tag", "should extend docweir.Stage"),
        (STAGE.replace("copy", "log"), "mine.py:Tag", "Rename the option"),
    ],
)
def test_what_cannot_be_loaded_says_why(project, code, name, complaint):
    project.code(code)
    with relative_to(project.folder), pytest.raises(ConfigError, match=complaint):
        registry.build("stage", name)


def test_a_fetcher_is_an_option_with_its_own_options_and_life(project):
    project.code("""
        import io

        class Shelf(Fetcher):
            copies: int = option(1, "How often.", ge=1)

            def start(self):
                self.content = b"book" * self.copies

            def open(self, path, doc=None):
                return io.BytesIO(self.content)

        class Load(Stage):
            fetcher: Fetcher

            def process(self, doc):
                doc.blob = self.fetcher.open(doc.id, doc).read()
    """)
    config = (
        "pipeline:\n  - mine.py:Load:\n      fetcher:\n        mine.py:Shelf:\n          copies: %d"
    )
    with Pipeline.load(project.configure(config % 2).config) as pipeline:
        assert pipeline.process(Document("a")).documents[0].body == "bookbook"
    with pytest.raises(ConfigError, match=r"yaml:5: 'copies' should be greater"):
        Pipeline.load(project.configure(config % 0).config)
