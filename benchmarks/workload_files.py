"""Workload F: a seeded tree of text and Markdown files. Standard library only.

    workload_files.py make N DIR   write N files of about 4 KB below DIR, which must be new or empty
    workload_files.py change DIR   shorten 1% of the files and delete another 1%

The same N always gives the same names and bytes. Each paragraph starts with a marker that occurs
nowhere else, `f<file number>p<paragraph number>`. After a sync, a marker found in the index but in
no file is a stale chunk, and one found in a file but not in the index is lost text.
`change` keeps the first third of an edited file's paragraphs and rewrites the start of the first,
so an edit both replaces a chunk and removes chunks. It touches only files that `make` named.
"""

import itertools
import random
import re
import sys
from pathlib import Path

SEED = 7
NAME = re.compile(r"doc\d{6,}\.(md|txt)")


def vocabulary(rng, size=20_000):
    """Made-up words with Zipf weights, so an index sees common and rare terms."""
    syllables = [c + v for c in "bcdghklmnrstvz" for v in "aeiou"]
    words = {}
    while len(words) < size:
        words["".join(rng.choices(syllables, k=rng.randint(2, 4)))] = None
    return list(words), list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))


def make(count, root):
    if root.exists() and any(root.iterdir()):
        sys.exit(f"{root} is not empty")
    rng = random.Random(SEED)
    words, weights = vocabulary(rng)

    def phrase(low, high):
        return " ".join(
            rng.choices(words, cum_weights=weights, k=rng.randint(low, high))
        ).capitalize()

    total = 0
    for number in range(count):
        markdown = number % 2 == 0
        parts = [("# " if markdown else "") + phrase(3, 6)]
        target = rng.randint(2900, 4900)
        while sum(len(part) + 2 for part in parts) < target:
            sentences = " ".join(phrase(6, 16) + "." for _ in range(rng.randint(2, 5)))
            heading = f"## {phrase(2, 4)}\n" if markdown and len(parts) % 4 == 0 else ""
            parts.append(f"{heading}f{number}p{len(parts)} {sentences}")
        folder = (
            root / f"area{number % 10}" / f"topic{number // 10 % 10}" / f"part{number // 100 % 4}"
        )
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"doc{number:06d}.{'md' if markdown else 'txt'}"
        total += path.write_bytes(("\n\n".join(parts) + "\n").encode())
    print(f"made {count} files, {total} bytes")


def change(root):
    paths = sorted((p for p in root.rglob("doc*") if NAME.fullmatch(p.name)), key=lambda p: p.name)
    if len(paths) < 2:
        sys.exit(f"{root} holds fewer than two generated files")
    share = max(1, round(len(paths) / 100))
    chosen = random.Random(SEED + len(paths)).sample(paths, 2 * share)
    for path in chosen[:share]:
        title, *paragraphs = path.read_bytes().decode().rstrip("\n").split("\n\n")
        kept = paragraphs[: max(1, len(paragraphs) // 3)]
        kept[0] = kept[0].replace(" ", " Revised. ", 1)
        path.write_bytes(("\n\n".join([title, *kept]) + "\n").encode())
    for path in chosen[share:]:
        path.unlink()
    print(f"edited {share} files, deleted {share} files")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", count, folder] if count.isdecimal():
            make(int(count), Path(folder))
        case ["change", folder]:
            change(Path(folder))
        case _:
            sys.exit(__doc__)
