import pytest
from hypothesis import given
from hypothesis import strategies as st
from parsers.made_files import docx, ole, pdf, pptx, slide, xlsx, zipped

from docweir.core import sniff
from docweir.core.blob import Blob

PROSE = b"Staff may carry five days of leave into the next year, if their manager agrees.\n"
MEMO = b"From: Finance\nTo: All staff\nSubject: Receipts\n\nKeep them.\n"
MAIL = b"Message-ID: <1@example.com>\n" + MEMO
CASES = {
    "PDF as text": (pdf(["Words"]), "a.txt", sniff.PDF),
    "Word as Excel": (docx(""), "a.xlsx", sniff.WORD["docx"]),
    "Excel without a name": (xlsx(""), "", sniff.EXCEL["xlsx"]),
    "PowerPoint as ZIP": (pptx([slide()]), "a.zip", sniff.POWERPOINT["pptx"]),
    "ZIP as Word": (zipped({"a.txt": "a"}), "a.docx", sniff.ZIP),
    "EPUB": (zipped({"mimetype": "application/epub+zip"}), "a", "application/epub+zip"),
    "old Word as new": (ole("WordDocument", b""), "a.docx", "application/msword"),
    "table as Excel": (b"<table><tr><td>1", "a.xls", "text/html"),
    "wide page as text": ("<!-- c --><HTML>Words".encode("utf-16"), "a.txt", "text/html"),
    "wide rows as Excel": ((PROSE.decode() + "東京").encode("utf-16"), "a.xls", "text/plain"),
    "prose as PDF": (PROSE, "a.pdf", "text/plain"),
    "RTF as Word": (b"{\\rtf1 Words}", "a.doc", "application/rtf"),
    "picture as PDF": (b"\x89PNG\r\n\x1a\n", "a.pdf", "image/png"),
    "a few words as PDF": (b"404 Not Found", "a.pdf", sniff.PDF),
    "high bytes as PDF": (bytes(range(32, 256)), "a.pdf", sniff.PDF),
    "empty Word": (b"", "A.DOCX", sniff.WORD["docx"]),
    "half of Word without a name": (docx("")[:300], "a", sniff.WORD["docx"]),
    "binary as text": (bytes(range(256)), "a.txt", sniff.UNKNOWN),
    "empty": (b"", "a", "text/plain"),
    "Markdown with a tag": (b'<div align="center">Logo</div>', "a.md", "text/markdown"),
    "source code with a tag": (b"<div>{name}</div>", "a.svelte", "text/plain"),
    "text about PDF": (b"A PDF starts with %PDF-1.7\n1 0 obj endobj", "a.txt", "text/plain"),
    "text like a bitmap": (b"BMW and MZ make motorcycles.", "a", "text/plain"),
    "a file named pdf": (b"Words", "pdf", "text/plain"),
    "CSV": (b"a,b\n1,2\n", "A.CSV", "text/csv"),
    "feed": (b'<?xml version="1.0"?><rss/>', "a.rss", "application/xml"),
    "drawing": (b'<?xml version="1.0"?><svg/>', "a", "image/svg+xml"),
    "memo": (MEMO, "a.txt", "text/plain"),
    "note of a delivery": (b"Received: 4 March\n" + MEMO, "a.txt", "text/plain"),
    "mail": (MAIL, "1234", "message/rfc822"),
    "mailbox": (b"From a@example.com Mon Mar  4 10:00:00 2024\n" + MAIL, "In", "application/mbox"),
    "text that starts with From": (b"From here on\nNote: none\n", "a", "text/plain"),
}


@pytest.mark.parametrize(("content", "name", "expected"), CASES.values(), ids=CASES)
def test_content_decides_and_the_name_settles_the_rest(content, name, expected):
    assert sniff.content_type(Blob(content), name) == expected


@given(st.sampled_from([docx(""), ole("Workbook", b""), b"<?xml <!--" * 9]), st.data())
def test_damage_never_raises(content, data):
    start = data.draw(st.integers(0, min(len(content), 1400)))
    damage = data.draw(st.binary(max_size=8))
    damaged = content[:start] + damage + content[start + len(damage) :]
    assert "/" in sniff.content_type(Blob(damaged), "a")
    assert "/" in sniff.content_type(Blob(content[:start]), "a")
