"""Norconex's transformers that measure and label a document."""

from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from uuid import uuid4

import regex

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.java import strings
from docweir.dialects.java.sentences import sentences
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexReads, NorconexWrites
from docweir.dialects.norconex.metadata import store
from docweir.dialects.translation import Entry, entry
from docweir.stages.language import Detector

_WORD = regex.compile(r"\w+-?\w*")
_LINE_END = regex.compile(r"[\r\n]")
_LEAST_PROBABILITY = 0.1
_MOST_READ = 10_000


@NORCONEX.offers("set_uuid")
class NorconexSetUuid(NorconexWrites):
    """Write a random UUID, which differs in every run."""

    def process(self, doc: Document) -> None:
        store(doc, self.into, [str(uuid4())], self.if_exists)


@NORCONEX.translates("handler", "UuidTransformer")
def _uuid(options: NorconexOptions) -> Entry:
    return entry("norconex.set_uuid", **options.target("document.uuid"))


@NORCONEX.offers("size")
class NorconexSize(NorconexWrites):
    """Write the content's size in bytes."""

    def process(self, doc: Document) -> None:
        store(doc, self.into, [str(doc.blob.size if doc.blob else 0)], self.if_exists)


@NORCONEX.translates("handler", "DocumentLengthTransformer")
def _document_length(options: NorconexOptions) -> Entry:
    return entry("norconex.size", **options.target())


@NORCONEX.offers("measure_text")
class NorconexMeasureText(NorconexReads, Stage):
    """Add counts and averages to the fields `document.stat.*`. Each line is a paragraph."""

    def process(self, doc: Document) -> None:
        for name, texts in list(self._each(doc)):
            prefix = "document.stat." if name is None else f"document.stat.{name}."
            for measure, value in _statistics("\n".join(texts)):
                store(doc, prefix + measure, [value], "append")


def _statistics(text: str) -> Iterator[tuple[str, str]]:
    lines = [strings.trim(line) for line in _LINE_END.split(text) if not strings.is_blank(line)]
    word_lengths = [strings.length(word) for line in lines for word in _WORD.findall(line)]
    counts = {
        "Character": sum(map(strings.length, lines)),
        "Word": len(word_lengths),
        "Sentence": sum(len(sentences(line)) for line in lines),
        "Paragraph": len(lines),
    }
    yield from ((f"{name.lower()}Count", str(count)) for name, count in counts.items())
    yield "averageWordCharacterCount", _average(sum(word_lengths), counts["Word"])
    for whole, parts in (("Sentence", 2), ("Paragraph", 3)):
        for part in list(counts)[:parts]:
            yield f"average{whole}{part}Count", _average(counts[part], counts[whole])


def _average(total: int, count: int) -> str:
    exact = Decimal(total) / count if count else Decimal()
    return str(exact.quantize(Decimal("0.1"), ROUND_HALF_UP))


@NORCONEX.translates("handler", "TextStatisticsTransformer")
def _text_statistics(options: NorconexOptions) -> Entry:
    return entry("norconex.measure_text", **options.reading())


@NORCONEX.offers("detect_language")
class NorconexDetectLanguage(NorconexReads, Stage):
    """Overwrite `document.language`. It needs `docweir[language]`."""

    languages: list[str] = option([], "The codes to choose among. Default: all that it knows.")
    default: str | None = option(None, "What to write if the text has no language.")
    probabilities: bool = option(False, "Write `document.language.N.tag` and `.N.probability`.")

    def start(self) -> None:
        # The model knows no regions, so `zh` is written as it was asked for, such as `zh-TW`.
        self._tags = {tag.partition("-")[0].lower(): tag for tag in reversed(self.languages)}
        self._detector = Detector(sorted(self._tags))

    def process(self, doc: Document) -> None:
        text = "\n".join(self._all_texts(doc)).lstrip()[:_MOST_READ]
        ranks = [
            (self._tags.get(language, "zh-CN" if language == "zh" else language), probability)
            for language, probability in self._detector.ranked(text)
            if probability >= _LEAST_PROBABILITY
        ]
        if best := ranks[0][0] if ranks else self.default:
            doc["document.language"] = [best]
        for number, (tag, probability) in enumerate(ranks if self.probabilities else (), 1):
            doc[f"document.language.{number}.tag"] = [tag]
            doc[f"document.language.{number}.probability"] = [str(round(float(probability), 4))]


@NORCONEX.translates(
    "handler", "LanguageTransformer", differs="Another model detects, so doubtful texts may differ."
)
def _language(options: NorconexOptions) -> Entry:
    return entry(
        "norconex.detect_language",
        **options.reading(),
        languages=options.texts("languages", []),
        default=options.maybe_text("fallbackLanguage"),
        probabilities=options.flag("keepProbabilities", False),
    )
