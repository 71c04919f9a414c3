"""Lucille's DetectLanguage."""

import math

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.options import option
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import unless_replace
from docweir.dialects.lucille.values import texts, update
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Reads, Writes
from docweir.stages.language import Detector

_PROFILES = """af ar bg bn cs da de el en es et fa fi fr gu he hi hr hu id it ja kn ko lt lv mk ml
    mr ne nl no pa pl pt ro ru sk sl so sq sv sw ta te th tl tr uk ur vi zh"""


@LUCILLE.offers("detect_language")
class LucilleDetectLanguage(Reads, Writes):
    """Write the language, among those that Lucille knows, and the confidence."""

    into: str = option(..., "The field for the language.")
    confidence_field: str = option("languageConfidence", "The field for the confidence.")
    min_length: int = option(50, "A shorter text changes nothing.")
    max_length: int = option(10_000, "How many characters are read.")
    min_confidence: float = option(0.95, "A lower confidence changes nothing.")

    def start(self) -> None:
        self._detector = Detector(list(filter(Detector.knows, _PROFILES.split())))

    def process(self, doc: Document) -> None:
        text = "".join(text for name in self.field for text in texts(doc, name))
        if not text or len(text) < self.min_length:
            return
        if not (ranks := self._detector.ranked(text[: self.max_length])):
            raise DocumentError("the text has no letters, and so no language")
        language, confidence = (
            ranks[0][0],
            self._confidence(ranks, len(text[: self.max_length].encode(errors="replace"))),
        )
        if confidence >= self.min_confidence:
            update(doc, self.into, self.if_exists, [_code(language, text)])
            update(doc, self.confidence_field, "replace", [math.floor(confidence * 100) / 100])

    def _confidence(self, ranks: list[tuple[str, float]], size: int) -> float:
        """Lucille's thresholds are meant for plain Bayes, which the model has tempered by the root
        of the size. Like Lucille's, it never quite reaches 1."""
        odds = sum((share / ranks[0][1]) ** math.sqrt(size) for _, share in ranks)
        return min(1 / odds, 0.9999)


def _code(language: str, text: str) -> str:
    if language != "zh":
        return language
    # Each of the two older encodings lacks the other script's characters.
    simplified, traditional = (
        text.encode(one, "replace").count(b"?") for one in ("gb2312", "big5")
    )
    return "zh-cn" if simplified <= traditional else "zh-tw"


@LUCILLE.translates(
    "stage", "DetectLanguage", differs="Another model detects, so doubtful texts may differ."
)
def _detect_language(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.detect_language",
        field=shortest(options.texts("source")),
        into=options.text("languageField"),
        confidence_field=options.maybe_text("languageConfidenceField"),
        min_length=options.maybe_whole("minLength"),
        max_length=options.maybe_whole("maxLength"),
        min_confidence=options.number("minProbability") if options.has("minProbability") else None,
        if_exists=unless_replace(options.if_exists()),
    )
