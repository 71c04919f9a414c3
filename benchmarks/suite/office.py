"""PDFs and Office files into the embedded index, with one worker and with two."""

from collections import Counter

from suite import markers, office_files
from suite.measuring import DOCWEIR, BenchError, remove, use_config
from suite.prose import Prose

WORK = "PDF and Office"
WORKERS = {"one worker": "1", "two workers": "2"}

_MIX = ("pdf", "docx", "pdf", "pptx", "pdf", "xlsx")


def write(folder, count):
    """Files of 10 to 150 paragraphs, or about 1 to 15 pages. Returns their markers."""
    folder.mkdir()
    expected = Counter()
    for number in range(count):
        prose, extension = Prose(number), _MIX[number % len(_MIX)]
        names = [markers.marker(number, n) for n in range(prose.randint(10, 150))]
        content = getattr(office_files, extension)([f"{n} {prose.paragraph()}" for n in names])
        (folder / f"report{number:05}.{extension}").write_bytes(content)
        expected.update(names)
    return expected


def run(recorder, folder, options):
    """The user's own files have no markers, so there each run has to give what the first gave."""
    use_config("files.yaml", folder)
    expected = first = None
    if options.office_folder:
        (folder / "docs").symlink_to(options.office_folder.resolve())
    else:
        expected = write(folder / "docs", options.office_files)
    for _ in range(options.rounds):
        for tool, workers in WORKERS.items():
            remove(folder, ".docweir")
            recorder.measure(WORK, tool, folder, [*DOCWEIR, "run", "--workers", workers])
            texts = list(markers.docweir_texts(folder))
            if expected:
                markers.check(f"{WORK}: {tool}", texts, expected)
            first = first or texts
            if not texts or texts != first:
                raise BenchError(f"{WORK}: {tool}: the index is empty, or unlike the first run's")
