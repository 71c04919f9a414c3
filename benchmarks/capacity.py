"""What a record costs the coordinator, by the size of the ledger and the order of the ids.

Rows go through no stage into `jsonl`. There is one worker, so that on two cores the coordinator has
one to itself. The cost is the time that `status --profile` gives for the ledger.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from suite.measuring import DOCWEIR

CONFIG = """
sources: [{files: {paths: [rows.csv], handlers: {csv: {id_field: id}}}}]
sink: {jsonl: {path: out.jsonl}}
workers: 1
"""
IDS = {"in order": lambda number: number, "random": lambda _: random.getrandbits(64)}


def microseconds(folder, count, written):
    done = subprocess.run([*DOCWEIR, "run", "--json"], cwd=folder, capture_output=True, check=True)
    summary = json.loads(done.stdout)
    if (summary["written"], summary["processed"] + summary["unchanged"]) != (written, count):
        sys.exit(f"capacity: the run's counts are wrong: {summary}")
    return 1e6 * summary["sources"]["files"]["times"]["ledger"] / count


def measure(folder, count, order):
    (folder / "docweir.yaml").write_text(CONFIG)
    with (folder / "rows.csv").open("w") as rows:
        rows.write("id,text\n")
        rows.writelines(f"{IDS[order](number):016x},row {number}\n" for number in range(count))
    new = microseconds(folder, count, count)
    (folder / "rows.csv").touch()
    unchanged = microseconds(folder, count, 0)
    size = (folder / ".docweir/docweir/ledger.db").stat().st_size
    print(f"| {count:,} | {order} | {new:.0f} µs | {unchanged:.0f} µs | {size / 1e6:,.0f} MB |")


def main():
    random.seed(0)
    print("| records | ids | a new one | an unchanged one | ledger |\n|---|---|---|---|---|")
    for count in map(int, sys.argv[1:] or (500_000, 2_000_000)):
        for order in IDS:
            with tempfile.TemporaryDirectory(prefix="docweir-bench-") as folder:
                measure(Path(folder), count, order)


if __name__ == "__main__":
    main()
