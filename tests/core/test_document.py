from datetime import UTC, datetime
from decimal import Decimal

import pytest

from docweir import Blob, Document, DocumentError
from docweir.core.values import to_json


def test_the_body_is_the_text_or_else_the_blob():
    doc = Document("a", blob="café".encode("utf-16"))
    assert doc.body == "café"
    doc.body = "tea"
    assert (doc.blob.read(), doc.fields) == (b"tea", {})
    doc["text"] = ""
    assert doc.body == ""
    doc.body = "milk"
    assert (doc.blob.read(), doc["text"]) == (b"tea", "milk")


def test_a_blob_reads_its_file_only_on_use_and_many_times(tmp_path):
    blob = Blob(tmp_path / "later.bin")
    content = bytes(range(256)) * 5000
    (tmp_path / "later.bin").write_bytes(content)
    with blob.open() as one, blob.open() as two:
        assert one.read() == two.read() == content
    assert (blob.size, blob.digest()) == (len(content), Blob(content).digest())


def test_a_field_whose_name_docweir_needs_is_kept_under_another():
    assert Document("a.csv#1", {"id": "7"}).to_dict() == {"id": "a.csv#1", "source_id": "7"}
    assert Document("7", {"id": 7}).to_dict() == {"id": "7"}


def test_every_kind_of_value_has_a_json_form():
    values = [datetime(2024, 3, 1, tzinfo=UTC), Decimal("1.10"), b"hi", "lone \ud800"]
    assert to_json(values).decode() == '["2024-03-01T00:00:00Z","1.10","aGk=","lone \ufffd"]'
    with pytest.raises(DocumentError, match="field 'handle': a object"):
        to_json({"handle": object()})
