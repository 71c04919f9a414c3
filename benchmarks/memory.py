"""Peak memory of the coordinator and of its largest worker, on jobs that could fill it.

    memory.py [--scale SHARE]

It fails if a coordinator passes 300 MB.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

LIMIT_MB = 300
ROWS = "sources: [files: {paths: [t.csv], handlers: {csv: {id_field: id}}}]\n"
TO_FILE = "sink: {jsonl: {path: out.jsonl}}\n"
COMPONENTS = """
import time
from docweir import Document, Sink, Stage

class Stalled(Sink):
    waited = False

    def write(self, entries):
        if not self.waited:
            self.waited = time.sleep(20) or True

    def delete(self, entries):
        pass

class Breed(Stage):
    def process(self, doc):
        for number in range(int(doc.body)):
            yield Document(f"{doc.id}#{number}", {"text": "word " * 40})
"""


def write_rows(folder, count, first_word="word"):
    with (folder / "t.csv").open("w") as table:
        table.write(f"id,text\nfirst,{first_word}\n")
        table.writelines(f"r{number:08},{'word ' * 40}\n" for number in range(count - 1))


def measure(folder, label):
    command = [sys.executable, "-m", "docweir", "run", "--json"]
    coordinator = worker = 0
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        process = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                coordinator = max(coordinator, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.05)
        summary = json.load(run.stdout)
    print(
        f"{label:34} coordinator {coordinator / 1e6:4.0f} MB, worker {worker / 1e6:4.0f} MB, "
        f"{summary['written']:9,} written, {summary['deleted']:7,} deleted, "
        f"{summary['seconds']:.0f} s",
        flush=True,
    )
    if summary["status"] != "ok" or coordinator / 1e6 > LIMIT_MB:
        sys.exit(f"{label}: failed, or over {LIMIT_MB} MB")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    million = int(1_000_000 * parser.parse_args().scale)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mine.py").write_text(COMPONENTS)
        config = folder / "docweir.yaml"

        config.write_text(ROWS + "sink: mine.py:Stalled\nstate: stalled")
        write_rows(folder, million)
        measure(folder, "a sink that stalls for 20 s")

        config.write_text(ROWS + TO_FILE + "state: rows")
        write_rows(folder, 3 * million)
        measure(folder, f"{3 * million:,} rows")
        write_rows(folder, 3 * million - million // 10, "edited")
        measure(folder, "  one edited, some deleted")

        config.write_text(f"sources: [files: {{paths: [n]}}]\npipeline: [mine.py:Breed]\n{TO_FILE}")
        (folder / "n").write_text(str(million))
        measure(folder, f"one record, {million:,} children")
        (folder / "n").write_text(str(million // 2))
        measure(folder, "  half of them gone")


if __name__ == "__main__":
    main()
