"""The yardstick of workload R: its five steps in a plain loop, with no ledger and no framework.

peer_loop.py ROWS.csv OUT.jsonl
"""

import csv
import json
import sys


def tidy(rows, out):
    for row in csv.DictReader(rows):
        row["name"] = row.pop("title").strip()
        row["category"] = row["category"].lower()
        row["tags"] = [tag.strip() for tag in row["tags"].split("|")]
        if row["category"] != "archived":
            out.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    source, target = sys.argv[1:]
    with (
        open(source, encoding="utf-8", newline="") as rows,
        open(target, "w", encoding="utf-8") as out,
    ):
        tidy(rows, out)
