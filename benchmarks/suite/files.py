"""Workload F: a tree of text and Markdown files of about 4 KB, cut into chunks and indexed."""

import random

from suite import markers, peers
from suite.measuring import DOCWEIR, remove, use_config
from suite.prose import Prose


def path_of(number):
    """400 folders, three levels deep."""
    branch, leaf = divmod(number % 400, 4)
    extension = "md" if number % 2 else "txt"
    return f"docs/team{branch // 10}/subject{branch % 10}/year{leaf}/note{number:07}.{extension}"


def text_of(number):
    prose, is_markdown = Prose(number), number % 2
    blocks = ["# " * is_markdown + prose.words(3, 6)]
    room = prose.randint(2900, 4900)
    while room > 0:
        block = f"{markers.marker(number, len(blocks))} {prose.paragraph()}"
        if is_markdown and len(blocks) % 4 == 0:
            block = f"## {prose.words(2, 4)}\n{block}"
        blocks.append(block)
        room -= len(block) + 2
    return "\n\n".join(blocks) + "\n"


def write(folder, numbers):
    for number in numbers:
        file = folder / path_of(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text_of(number))


def change(folder, count):
    """Delete 1% of the files. Edit another 1%, so that each replaces a chunk and loses others.

    Returns the numbers of both.
    """
    share = max(1, count // 100)
    chosen = random.Random(count).sample(range(count), 2 * share)
    for number in chosen[:share]:
        (folder / path_of(number)).unlink()
    for number in chosen[share:]:
        blocks = text_of(number).split("\n\n")
        kept = "\n\n".join(blocks[: 1 + len(blocks) // 3])
        (folder / path_of(number)).write_text(markers.revised(kept))
    return chosen


def _markers_on_disk(folder):
    return markers.markers_in(file.read_text() for file in folder.glob("docs/**/note*"))


def _sync(recorder, work, folder, expected):
    recorder.measure(work, "docweir", folder, [*DOCWEIR, "run"])
    markers.check(f"{work}: docweir", markers.docweir_texts(folder), expected)


def _sync_all(recorder, work, folder, with_peers):
    expected = _markers_on_disk(folder)
    _sync(recorder, work, folder, expected)
    for peer in peers.SCRIPTS if with_peers else ():
        recorder.measure(work, peer, folder, peers.command(peer, "docs", peer), peers.NO_TELEMETRY)
        markers.check(f"{work}: {peer}", markers.peer_texts(folder / peer), expected)


def run(recorder, folder, options):
    use_config("files.yaml", folder)
    due = range(options.files)
    for _ in range(options.rounds):
        write(folder, due)
        remove(folder, ".docweir", *peers.SCRIPTS)
        _sync_all(recorder, "F, cold", folder, options.peers)
        _sync_all(recorder, "F, unchanged", folder, options.peers)
        due = change(folder, options.files)
        _sync_all(recorder, "F, 1% changed", folder, options.peers)


def run_tenfold(recorder, folder, options):
    use_config("files.yaml", folder)
    write(folder, range(10 * options.files))
    expected = _markers_on_disk(folder)
    for _ in range(options.large_rounds):
        remove(folder, ".docweir")
        _sync(recorder, "ten times F, cold", folder, expected)
