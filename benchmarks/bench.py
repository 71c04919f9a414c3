"""Run docweir's workloads beside their peers, check every output, and hold the times to the goals.

docs/performance.md describes the method. The exit code is 1 if a command fails or an output is
wrong. A missed goal is only reported.
"""

import argparse
import compileall
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

from suite import files, office, peers, rows, search
from suite.chart import chart
from suite.measuring import BENCHMARKS, BenchError, Recorder
from suite.report import report

WORKLOADS = {
    "rows": rows.run,
    "rows-x10": rows.run_tenfold,
    "files": files.run,
    "files-x10": files.run_tenfold,
    "office": office.run,
    "search": search.run,
}
# By option: its default, its least value, and what it counts.
AMOUNTS = {
    "rounds": (3, 1, "runs of each command"),
    "large_rounds": (1, 1, "runs of each command of rows-x10 and files-x10"),
    "rows": (500_000, 10, "rows of workload R"),
    "files": (10_000, 2, "files of workload F"),
    "office_files": (1500, 1, "PDFs and Office files"),
    "chunks": (1_000_000, 500, "chunks to search, at least"),
}


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    for name, (default, _, meaning) in AMOUNTS.items():
        add(_flag(name), type=int, default=default, metavar="N", help=f"{meaning} ({default:,})")
    add("--office-folder", type=Path, metavar="FOLDER", help="parse these files, not made-up ones")
    add("--no-peers", dest="peers", action="store_false", help="skip CocoIndex and LlamaIndex")
    add("--json", type=Path, metavar="FILE", help="write every sample there")
    add("--chart", type=Path, metavar="FILE", help="draw an SVG chart there")
    add("--load", type=Path, metavar="FILE", help="run nothing, and report what --json wrote")
    options = parser.parse_args()
    if unknown := set(options.workloads) - WORKLOADS.keys():
        parser.error(f"no workload is called {min(unknown)}. Choose from {', '.join(WORKLOADS)}.")
    for name, (_, least, _) in AMOUNTS.items():
        if getattr(options, name) < least:
            parser.error(f"{_flag(name)} should be at least {least}.")
    if options.office_folder and not options.office_folder.is_dir():
        parser.error(f"{options.office_folder} is not a folder.")
    return options


def _flag(name):
    return f"--{name.replace('_', '-')}"


def measure(options):
    chosen = options.workloads or list(WORKLOADS)
    if options.peers and "files" in chosen:
        peers.install()
    # An installed package is compiled, as the peers are. A checkout may not be.
    compileall.compile_dir(BENCHMARKS.parent / "src", quiet=1)
    recorder = Recorder()
    for name in chosen:
        with tempfile.TemporaryDirectory(prefix="docweir-bench-") as folder:
            WORKLOADS[name](recorder, Path(folder), options)
    return {
        "machine": f"{platform.system()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}",
        "options": {name: getattr(options, name) for name in AMOUNTS},
        "runs": recorder.runs,
    }


def main():
    options = read_options()
    try:
        results = json.loads(options.load.read_text()) if options.load else measure(options)
        print(report(results))
        if options.json:
            options.json.write_text(json.dumps(results, indent=1) + "\n")
        if options.chart:
            options.chart.write_text(chart(results))
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
