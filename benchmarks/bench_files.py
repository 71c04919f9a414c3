"""Workload F beside CocoIndex: a cold run, a run with no change, and one with 1% edited and 1%
deleted. After each, the index is checked against the files by their paragraph markers.

    bench_files.py [--files N] [--rounds N] [--peer PYTHON]

PYTHON is an interpreter that has cocoindex==1.0.26. Without it, docweir runs alone.
"""

import argparse
import json
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOCWEIR = [sys.executable, "-m", "docweir"]
MARKER = re.compile(r"\bf\d+p\d+\b")
PHASES = ("cold", "no change", "1% changed")


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def markers(texts):
    return Counter(marker for text in texts for marker in MARKER.findall(text))


def docweir_texts(folder):
    return (json.loads(line)["text"] for line in run(folder, *DOCWEIR, "export").splitlines())


def peer_texts(folder):
    with closing(sqlite3.connect(folder / "peer/index.db")) as db:
        return [text for (text,) in db.execute("SELECT text FROM chunks")]


def one_round(folder, files, peer, seconds):
    workload = [sys.executable, HERE / "workload_files.py"]
    run(folder, *workload, "make", str(files), "docs")
    run(folder, *DOCWEIR, "init", "docs")
    tools = {"docweir": ([*DOCWEIR, "run"], docweir_texts)}
    if peer:
        tools["CocoIndex"] = ([peer, HERE / "peer_cocoindex.py", "docs", "peer"], peer_texts)
    for phase in PHASES:
        if phase == "1% changed":
            run(folder, *workload, "change", "docs")
        expected = markers(file.read_text() for file in folder.glob("docs/**/doc*"))
        for name, (command, texts) in tools.items():
            began = time.perf_counter()
            run(folder, *command)
            seconds[name, phase].append(time.perf_counter() - began)
            if (found := markers(texts(folder))) != expected:
                lost, stale = (expected - found).total(), (found - expected).total()
                sys.exit(f"{name}, {phase}: {lost} paragraphs lost, {stale} stale or doubled")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", type=lambda path: Path(path).absolute())
    options = parser.parse_args()
    seconds = defaultdict(list)
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            one_round(Path(folder), options.files, options.peer, seconds)
    print(f"{options.files:,} files, median wall time of {options.rounds}; every index was exact")
    for phase in PHASES:
        ours = statistics.median(seconds["docweir", phase])
        line = f"{phase:12} docweir {ours:6.2f} s"
        if options.peer:
            theirs = statistics.median(seconds["CocoIndex", phase])
            line += f"   CocoIndex {theirs:6.2f} s   {theirs / ours:4.1f} times as fast"
        print(line)


if __name__ == "__main__":
    main()
