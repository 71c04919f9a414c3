from pathlib import Path

from docweir import Stage
from docweir.core.identity import identity


class Modelled(Stage):
    model: Path

    def process(self, doc):
        pass


def test_a_named_folder_counts_with_its_linked_folders_and_may_loop(tmp_path):
    for name in ("model", "weights"):
        (tmp_path / name).mkdir()
    (tmp_path / "model/weights").symlink_to(tmp_path / "weights")
    (tmp_path / "weights/back").symlink_to(tmp_path / "model")
    (tmp_path / "weights/a").write_text("1")
    before = identity(Modelled(model=tmp_path / "model"))
    assert identity(Modelled(model=tmp_path / "model")) == before
    (tmp_path / "weights/a").write_text("22")
    assert identity(Modelled(model=tmp_path / "model")) != before
