"""Lucille's stages that drop and skip documents, and that emit or collapse children."""

from collections.abc import Iterator

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.core.values import as_list, copy_value
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.field_options import name_map, unless_replace
from docweir.dialects.lucille.values import SKIPPED, add, has, published, put, update, value_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Writes


@LUCILLE.translates(
    "stage",
    "DropDocument",
    differs="With `percentage` the id decides, not chance, so every run drops the same documents.",
)
def _drop(options: LucilleOptions) -> Entry:
    share = options.number("percentage", 1)
    if not 0 <= share <= 1:
        raise options.error("'percentage' should be from 0 to 1.", "percentage")
    return entry("drop", percentage=round(share * 100, 10) if share < 1 else None)


@LUCILLE.offers("skip")
class LucilleSkip(Stage):
    """Pass the remaining stages by. The document is written with the field `___skipped`."""

    def process(self, doc: Document) -> None:
        doc[SKIPPED] = True
        doc.skip()


@LUCILLE.translates("stage", "SkipDocument")
def _skip(options: LucilleOptions) -> Entry:
    return entry("lucille.skip")


@LUCILLE.offers("emit_children")
class LucilleEmitChildren(Writes):
    """Emit the attached children, each with `run_id` but without `parent_id`."""

    drop_parent: bool = option(False, "Drop the parent, if it has children.")
    copy_fields: dict[str, str] = option({}, "Each field of the parent, with the child's name.")

    def process(self, doc: Document) -> Iterator[Document]:
        children, doc.children = doc.children, []
        copies = [
            (theirs, as_list(value_of(doc, ours)))
            for ours, theirs in self.copy_fields.items()
            if has(doc, ours)
        ]
        if children and self.drop_parent:
            doc.drop("replaced by its children")
        for child in children:
            for name, values in copies:
                update(child, name, self.if_exists, copy_value(values))
            yield published(child, self.context.run_id)


@LUCILLE.translates("stage", "EmitNestedChildren")
def _emit(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.emit_children",
        drop_parent=options.flag("dropParent", False) or None,
        copy_fields=options.maybe("fieldsToCopy", name_map),
        if_exists=unless_replace(options.if_exists()),
    )


@LUCILLE.offers("fold_children")
class LucilleFoldChildren(Stage):
    """Add the attached children's values to the parent's fields. One value stays a scalar."""

    field: TextList = option(..., "Their very names.")
    keep_children: bool = option(False, "Leave the children attached.")

    def process(self, doc: Document) -> None:
        for name in self.field:
            values = [copy_value(value_of(one, name)) for one in doc.children if has(one, name)]
            if len(values) == 1 and name not in doc:
                put(doc, name, values[0])
            else:
                add(doc, name, [one for value in values for one in as_list(value)])
        if not self.keep_children:
            doc.children = []


@LUCILLE.translates("stage", "CollapseChildrenDocuments")
def _collapse(options: LucilleOptions) -> Entry:
    names, keeps = options.texts("fieldsToCopy"), not options.flag("dropChildren")
    return entry("lucille.fold_children", field=names, keep_children=keeps or None)


@LUCILLE.offers("create_children")
class LucilleCreateChildren(Stage):
    """Emit empty documents, for tests."""

    count: int = option(3, "How many.")
    drop_parent: bool = option(False, "Drop the parent.")
    drop_child: int | None = option(None, "Drop the child of this number, from 1.")
    fail_after: int | None = option(None, "Fail the parent once it has emitted this many.")

    def process(self, doc: Document) -> Iterator[Document]:
        for number in range(1, self.count + 1):
            if self.fail_after is not None and number > self.fail_after:
                raise DocumentError(f"failing after {self.fail_after} children, as configured")
            child = published(Document(f"{doc.id}_child{number}"), self.context.run_id)
            if number == self.drop_child:
                child.drop("dropped as configured")
            yield child
        if self.drop_parent:
            doc.drop("replaced by its children")


@LUCILLE.translates("stage", "CreateChildrenStage")
def _create_children(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.create_children",
        count=options.maybe_whole("numChildren"),
        drop_parent=options.flag("dropParent", False) or None,
        drop_child=options.maybe_whole("dropChild"),
        fail_after=options.maybe_whole("failAfter"),
    )
