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


def test_each_folder_has_its_own_helpers_and_an_edit_at_any_depth_is_loaded(project):
    stage = "import outer_helper\n" + STAGE.replace('"x"', "outer_helper.TAG")
    for folder in ("one", "two"):
        project.code(stage, f"{folder}/mine.py")
        project.write(f"{folder}/outer_helper.py", "from inner_helper import TAG")
    for folder, tag in (("one", "a"), ("two", "b"), ("two", "c")):
        project.write(f"{folder}/inner_helper.py", f"TAG = {tag!r}")
        with relative_to(project.folder):
            assert registry.build("stage", f"{folder}/mine.py:Tag").tag == tag


def test_defaults_may_be_declared_as_pydantic_and_dataclasses_do(project):
    project.code(
        "import dataclasses, pydantic\n"
        + STAGE.replace('"x"', 'pydantic.Field("y", min_length=1)').replace(
            "= 0", "= dataclasses.field(default_factory=int)"
        )
    )
    with relative_to(project.folder):
        stage = registry.build("stage", "mine.py:Tag")
        assert (stage.tag, stage.copy) == ("y", 0)
        with pytest.raises(ConfigError, match="should not be empty"):
            registry.build("stage", "mine.py:Tag", {"tag": ""})


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (STAGE.replace("tag: str", "tag"), "until it has a type"),
        (STAGE.replace("def process", "async def process"), "cannot be async"),
        ("from dataclasses import dataclass\n@dataclass" + STAGE, "take @dataclass off"),
        (STAGE + "    def __init__(self, **options): super().__init__()", "super"),
    ],
)
def test_a_habit_that_would_lose_an_option_is_refused(project, code, complaint):
    project.code(code)
    with relative_to(project.folder), pytest.raises(ConfigError, match=complaint):
        registry.build("stage", "mine.py:Tag", {"tag": "mine"})
