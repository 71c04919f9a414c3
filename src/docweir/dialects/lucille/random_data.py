"""Lucille's stages that add random data. Unlike the native one they draw anew each time."""

import random
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal

from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.core.values import copy_value
from docweir.dialects import scalars
from docweir.dialects.java.strings import float_of
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import name_map, unless_replace
from docweir.dialects.lucille.paths import NestedPath
from docweir.dialects.lucille.text_files import ReadsTextFiles, text_files
from docweir.dialects.lucille.values import has, instant_text, put, update, value_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.dates import EPOCH
from docweir.stages.each_value import Writes


@LUCILLE.offers("random")
class LucilleRandom(Stage):
    """Set a random number, truth value or instant."""

    into: str = option("data", "The field for the result.")
    type: Literal["int", "float", "bool", "date"] = option(..., "The kind of value.")
    min: float = option(0, "The least. For a date, in seconds since 1970.")
    max: float | None = option(None, "The end of the range. For `bool`, the percentage of trues.")

    def check(self) -> None:
        if self.type == "bool" and not 0 <= (self.max or 0) <= 100:
            raise ConfigError("the percentage should be from 0 to 100.")
        if self.type != "bool" and self.min >= self._end():
            raise ConfigError("the range should start before its end.")

    def _end(self) -> float:
        usual = {"bool": 50, "date": datetime.now(UTC).timestamp()}.get(self.type, 1_000_000)
        return usual if self.max is None else self.max

    def process(self, doc: Document) -> None:
        put(doc, self.into, self._drawn(self._end()))

    def _drawn(self, end: float) -> Any:
        if self.type == "bool":
            return random.random() * 100 < end
        if self.type == "int":
            return random.randrange(int(self.min), int(end))
        number = self.min + random.random() * (end - self.min)
        if self.type == "float":
            return number
        return instant_text(EPOCH + timedelta(milliseconds=int(number * 1000)))


def _random(options: LucilleOptions, kind: str, least: Any, end: Any) -> Entry:
    into = options.maybe_text("fieldName")
    return entry("lucille.random", into=into, type=kind, min=least, max=end)


@LUCILLE.translates("stage", "AddRandomBoolean")
def _boolean(options: LucilleOptions) -> Entry:
    return _random(options, "bool", None, options.maybe_whole("percentTrue"))


@LUCILLE.translates("stage", "AddRandomInt")
def _int(options: LucilleOptions) -> Entry:
    return _random(options, "int", *map(options.maybe_whole, ("rangeStart", "rangeEnd")))


@LUCILLE.translates("stage", "AddRandomDouble")
def _double(options: LucilleOptions) -> Entry:
    bounds = (options.maybe(name, scalars.number) for name in ("rangeStart", "rangeEnd"))
    return _random(options, "float", *bounds)


@LUCILLE.translates("stage", "AddRandomDate")
def _date(options: LucilleOptions) -> Entry:
    bounds = (options.maybe(name, _midnight) for name in ("rangeStartDate", "rangeEndDate"))
    return _random(options, "date", *bounds)


def _midnight(written: Any) -> int:
    try:
        return int(datetime.combine(date.fromisoformat(str(written)), time(), UTC).timestamp())
    except ValueError:
        raise ValueError("a date, such as 2024-03-01") from None


@LUCILLE.offers("random_terms")
class LucilleRandomTerms(ReadsTextFiles, Stage):
    """Add terms that are drawn from a file, or from the numbers below a limit."""

    into: str = option("data", "The field for the result.")
    file: Path | None = option(None, "It has a term on each line.")
    pool: int | None = option(None, "How many different terms there are to be.", ge=1)
    count: tuple[int, int] = option((1, 1), "The least and the most to add.")
    form: Literal["values", "joined", "nested"] = option("values", "How to write them.")

    def check(self) -> None:
        if not (self.file or self.uri or self.pool):
            raise ConfigError("give a file of terms, or the size of their range.")
        if not 0 <= self.count[0] <= self.count[1]:
            raise ConfigError("the least number of terms should be from 0 to the most.")

    def start(self) -> None:
        if not (self.file or self.uri):
            self._terms: list[str] | range = range(self.pool or 0)
            return
        lines = self._file_lines(self.file)
        if len(lines) < (self.pool or 1):
            raise DocweirError(f"{self.file or self.uri[0]} has only {len(lines):,} terms")
        # Every worker has to draw the same pool.
        self._terms = random.Random(self.context.run_id).sample(lines, self.pool or len(lines))

    def process(self, doc: Document) -> None:
        terms = list(map(str, random.choices(self._terms, k=random.randint(*self.count))))
        if self.form == "nested":
            put(doc, self.into, [{"data": term} for term in terms])
        else:
            update(doc, self.into, "append", [" ".join(terms)] if self.form == "joined" else terms)


def _counts(options: LucilleOptions, least: str, most: str) -> list[int] | None:
    if options.has(least) != options.has(most):
        raise options.error(f"'{least}' and '{most}' go together.")
    return [options.whole(least), options.whole(most)] if options.has(least) else None


@LUCILLE.translates("stage", "AddRandomString")
def _string(options: LucilleOptions) -> Entry:
    joined, nested = options.flag("concatenate", False), options.flag("isNested", False)
    if joined and nested:
        raise options.error("give 'concatenate' or 'isNested', not both.", "isNested")
    return entry(
        "lucille.random_terms",
        into=options.maybe_text("fieldName"),
        **(text_files(options, "inputDataPath") if options.has("inputDataPath") else {}),
        pool=options.bounded("rangeSize", 1, default=None),
        count=_counts(options, "minNumOfTerms", "maxNumOfTerms"),
        form="joined" if joined else "nested" if nested else None,
    )


@LUCILLE.offers("random_objects")
class LucilleRandomObjects(Stage):
    """Set a list of objects, whose values are fields of the document or are drawn anew."""

    into: str = option(..., "The field for the result.")
    entries: dict[str, str] = option(..., "Each path with a field or a generator.", min_length=1)
    generators: dict[str, Stage] = option({}, "Stages, each of which writes one field.")
    count: tuple[int, int] = option((1, 1), "The least and the most objects.")

    def check(self) -> None:
        if not 0 <= self.count[0] <= self.count[1]:
            raise ConfigError("the least number of objects should be from 0 to the most.")
        self._entries = [(NestedPath(path), name) for path, name in self.entries.items()]

    def process(self, doc: Document) -> None:
        objects: list[dict[str, Any]] = [{} for _ in range(random.randint(*self.count))]
        for one in objects:
            for path, name in self._entries:
                if (value := self._value(doc, name)) is not None:
                    path.write_into(one, value)
        put(doc, self.into, objects)

    def _value(self, doc: Document, name: str) -> Any:
        if has(doc, name):
            return copy_value(value_of(doc, name))
        if name not in self.generators:
            raise DocumentError(f"'{name}' is neither a field nor a generator")
        list(self.generators[name].process(scratch := Document(doc.id)) or ())
        return next(iter(scratch.fields.values()), None)


@LUCILLE.translates("stage", "AddRandomNestedField")
def _nested(options: LucilleOptions) -> Entry:
    count, fixed = (
        _counts(options, "minNumObjects", "maxNumObjects"),
        options.maybe_whole("numObjects"),
    )
    if count and fixed is not None:
        raise options.error("give 'numObjects' or a range, not both.", "numObjects")
    block, generators = options.section("generators"), {}
    for name in block.data:
        one = block.section(name)
        one.raw("name")
        generators[name] = dict(LUCILLE.translate("stage", one.text("class"), one)[0])
    return entry(
        "lucille.random_objects",
        into=options.text("targetField"),
        entries=options.get("entries", name_map),
        generators=generators or None,
        count=count if fixed is None else [fixed, fixed],
    )


@LUCILLE.offers("random_vector")
class LucilleRandomVector(Writes):
    """Write 32-bit floats from -1 up to 1."""

    into: TextList = option(..., "The fields, each of which gets its own.")
    dimensions: int = option(..., "How many.", ge=0)

    def process(self, doc: Document) -> None:
        for name in self.into:
            drawn = (random.getrandbits(24) / (1 << 23) - 1 for _ in range(self.dimensions))
            update(doc, name, self.if_exists, list(map(float_of, drawn)))


@LUCILLE.translates("stage", "RandomVector")
def _vector(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.random_vector",
        into=shortest(options.texts("fields")),
        dimensions=options.bounded("dimensions", 0),
        if_exists=unless_replace(options.if_exists()),
    )
