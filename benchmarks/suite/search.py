"""`docweir search` in a large index of workload F's files. Each query is a new process."""

import json
import math
import re

from suite import files, markers
from suite.measuring import DOCWEIR, BenchError, use_config
from suite.prose import vocabulary

WORK = "search"
WORST = "the commonest word"
"""It is in nearly every chunk, as `the` would be. Alone, that is no usual query."""

_FEWEST_CHUNKS_IN_A_FILE = 7  # on average


def queries(file_number):
    """That file has the marker, the phrase and the sentence."""
    words = vocabulary()
    paragraph = files.text_of(file_number).split("\n\n")[1]
    sentence = paragraph.partition(".")[0].split()[1:]
    return {
        "a rare word": markers.marker(file_number, 1),
        "a common word": words[99],
        "two keywords": f"{words[49]} {words[299]}",
        "a phrase": f'"{" ".join(sentence[:3])}"',
        "a sentence": " ".join(sentence),
        WORST: words[0],
    }


def check(folder, query, hits):
    """Each hit's file has to hold every word, or its plural."""
    if not hits:
        raise BenchError(f"{WORK}: {query} finds nothing")
    for hit in hits:
        text = (folder / hit["path"]).read_text().lower()
        if not all(re.search(rf"\b{word}s?\b", text) for word in re.findall(r"\w+", query.lower())):
            raise BenchError(f"{WORK}: {query} finds {hit['path']}, which lacks a word of it")


def run(recorder, folder, options):
    use_config("files.yaml", folder)
    count = math.ceil(options.chunks / _FEWEST_CHUNKS_IN_A_FILE)
    files.write(folder, range(count))
    printed = recorder.measure(
        "the index to search", "docweir", folder, [*DOCWEIR, "run", "--json"]
    )
    if (written := json.loads(printed)["written"]) < options.chunks:
        raise BenchError(f"{WORK}: the index has only {written:,} chunks")
    for _ in range(options.rounds):
        for name, query in queries(count // 2).items():
            printed = recorder.measure(WORK, name, folder, [*DOCWEIR, "search", "--json", query])
            check(folder, query, json.loads(printed)["hits"])
