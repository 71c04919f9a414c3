"""What stages work on and sinks receive."""

import os
from dataclasses import dataclass, replace
from typing import Any, Literal

from docweir.core.blob import Blob
from docweir.core.charset import decode
from docweir.core.errors import DocumentError, unknown
from docweir.core.outline import Outline
from docweir.core.values import as_list, as_text, copy_value

Action = Literal["add", "update", "delete"]
Fate = Literal["skipped", "dropped", "replaced", "failed"]


_ACTIONS: dict[str, Action] = {
    "add": "add",
    "update": "update",
    "delete": "delete",
    "remove": "delete",
}


def action_named(name: object) -> Action:
    if action := _ACTIONS.get(str(name).strip().lower()):
        return action
    raise DocumentError(unknown("action", name, _ACTIONS))


MATCHING = "\0matching"
"""In a delete, the name of a field like `{"path": "a.pdf"}`: all that matches it is to go."""


@dataclass
class Content:
    """Marks a document whose body is its blob even beside a field `text`, as in Norconex."""

    type: str = "application/octet-stream"
    encoding: str | None = None
    """A codec's name. Without it the encoding is detected."""
    is_rewritten: bool = False
    is_parsed: bool = False
    has_children: bool = False
    made_by: tuple[str, ...] = ()
    """The splitters that have made it and its ancestors."""


class Document:
    """An id, fields, and perhaps raw bytes and attached children.

    `doc["title"]` is short for `doc.fields["title"]`. A list is a multi-valued field.
    """

    __slots__ = (
        "_blob",
        "_content",
        "_fate",
        "_notes",
        "_outline",
        "_reason",
        "_whole_only",
        "action",
        "children",
        "fields",
        "id",
    )
    __iter__ = None  # else Python would iterate by calling doc[0], doc[1], ...

    def __init__(
        self,
        id: str,
        fields: dict[str, Any] | None = None,
        blob: Blob | bytes | os.PathLike[str] | None = None,
        *,
        action: str = "add",
    ) -> None:
        self.id = id
        self.fields: dict[str, Any] = {} if fields is None else fields
        self.action: Action = "add" if action == "add" else action_named(action)
        self.children: list[Document] = []
        self._blob = blob if blob is None or isinstance(blob, Blob) else Blob(blob)
        self._content: Content | None = None
        self._outline: Outline | None = None
        self._whole_only: tuple[str, ...] = ()
        """Bulky fields that `parse` wrote, which the parts of a split do not copy."""
        # What a stage has asked for. The pipeline acts on it when the stage returns.
        self._fate: Fate | None = None
        self._reason = ""
        self._notes: tuple[str, ...] = ()

    @property
    def blob(self) -> Blob | None:
        """The raw bytes, if any. They are never written to a sink."""
        return self._blob

    @blob.setter
    def blob(self, blob: Blob | bytes | os.PathLike[str] | None) -> None:
        self._blob = blob if blob is None or isinstance(blob, Blob) else Blob(blob)

    @property
    def body(self) -> str:
        """The field `text` if present, else the blob decoded, else nothing.

        Setting it writes to the same place, so that one stage serves before and after `parse`.
        """
        if content := self._content:
            data = self._blob.read() if self._blob else b""
            return data.decode(content.encoding, "replace") if content.encoding else decode(data)
        text = self.fields.get("text")
        if text is not None:
            return text if isinstance(text, str) else "\n".join(map(as_text, as_list(text)))
        return decode(self._blob.read()) if self._blob is not None else ""

    @body.setter
    def body(self, text: str) -> None:
        if self._content:
            self._content.encoding, self._content.is_rewritten = "utf-8", True
        if self._content or (self.fields.get("text") is None and self._blob is not None):
            self._blob = Blob(
                text.encode(errors="replace"), self._blob.name if self._blob else None
            )
        else:
            self.fields["text"] = text

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.fields[name] = value

    def __delitem__(self, name: str) -> None:
        del self.fields[name]

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def get(self, name: str, default: Any = None) -> Any:
        return self.fields.get(name, default)

    def attach(self, child: "Document") -> None:
        """Carry `child` inside this document, unseen by stages until `emit_children`."""
        self.children.append(child)

    def skip(self) -> None:
        """Pass the remaining stages by. The document is still written."""
        self._fate = "skipped"

    def drop(self, reason: str = "no reason given") -> None:
        """Go no further, and leave the index. Children already emitted live on."""
        self._fate, self._reason = "dropped", str(reason)

    def fail(self, cause: str) -> None:
        """Fail without raising: for one child of several, or one document of a batch."""
        self._fate, self._reason = "failed", str(cause)

    @property
    def reason(self) -> str:
        """Why the document was dropped or failed; empty if it was neither."""
        return self._reason

    def replace_by_children(self) -> None:
        """Leave the emitted children in this document's place, without counting it as dropped."""
        self._fate = "replaced"

    def note(self, remark: str) -> None:
        """Keep a remark in the ledger, such as why the document has no text."""
        self._notes += (remark,)

    def copy(self) -> "Document":
        """A document like this one that shares no field value or child with it."""
        twin = Document(self.id, copy_value(self.fields), self._blob, action=self.action)
        twin.children = [child.copy() for child in self.children]
        twin._outline, twin._whole_only = self._outline, self._whole_only
        twin._content = self._content and replace(self._content)
        return twin

    def _is_plain(self) -> bool:
        """Whether its id and fields are all that there is to it."""
        has_more = self._blob or self.children or self._content or self._outline
        is_marked = self._fate or self._notes or self._whole_only
        return type(self) is Document and self.action == "add" and not (has_more or is_marked)

    def to_dict(self) -> dict[str, Any]:
        """The id, the fields and any attached `children`, in one flat dict.

        A delete is its id and `"action": "delete"` alone.
        """
        if self.action == "delete":
            return {"id": self.id, "action": "delete"}
        flat = {"id": self.id, **self.fields}
        if flat["id"] is not self.id:
            claim_name(flat, "id", self.id)
        if self._content:
            claim_name(flat, "content", self.body)
        if self.children:
            claim_name(flat, "children", [child.to_dict() for child in self.children])
        return flat

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Document):
            return NotImplemented
        return self.action == other.action and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Document({self.id!r}, {self.fields!r})"


def claim_name(fields: dict[str, Any], name: str, value: Any) -> None:
    """Set a field whose name docweir needs. A user's other value moves to `source_<name>`."""
    if name in fields and as_text(fields[name]) != as_text(value):
        claim_name(fields, f"source_{name}", fields[name])
    fields[name] = value


def set_parent(fields: dict[str, Any], parent_id: str) -> None:
    """A `parent_id` that names a further ancestor is replaced. Any other is the user's own."""
    if parent_id.startswith((f"{fields.get('parent_id')}#", f"{fields.get('parent_id')}!")):
        fields["parent_id"] = parent_id
    else:
        claim_name(fields, "parent_id", parent_id)
