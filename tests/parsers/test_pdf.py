from datetime import UTC, datetime

import pytest
from parsers.made_files import parse, pdf, pdf_attaching, pdf_stream, text_of

from docweir.core.errors import DocumentError
from docweir.parsers import pdf_file

LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


@pytest.mark.parametrize("matrix", ["1 0 0 1 0 0", "0 1 -1 0 800 0", ".5 0 0 .5 0 0"])
def test_a_gap_between_lines_starts_a_paragraph(matrix):
    lines = ["Leave is booked", "In advance.", "", "Pay comes", "Every month", "By transfer."]
    assert text_of(pdf(lines, matrix=matrix)) == (
        "Leave is booked\nIn advance.\n\nPay comes\nEvery month\nBy transfer."
    )


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["The reim-", "bursement is due"], "The reimbursement is due"),
        (["An Anglo-", "Saxon word"], "An Anglo-Saxon word"),
        (["A part-time and a part-", "time job"], "A part-time and a part-time job"),
    ],
)
def test_a_word_broken_at_the_line_end_is_mended(lines, text):
    assert text_of(pdf(lines)) == text


def test_properties_become_fields():
    info = (
        "<</Title(Leave)/Author(People team)/Subject(Rules)/CreationDate(D:20240301120000+02'00')>>"
    )
    (doc,) = parse(pdf(["Words"], trailer="/Info 5 0 R", objects=[info]))
    assert doc.fields == {
        "content_type": "application/pdf",
        "title": "Leave",
        "author": "People team",
        "subject": "Rules",
        "created": datetime(2024, 3, 1, 10, tzinfo=UTC),
        "pages": 1,
        "text": "Words",
    }


def test_comments_form_values_and_a_circular_outline_are_read():
    file = pdf(
        ["Body"],
        page="/Annots[<</Subtype/Text/Rect[0 0 9 9]/Contents(A comment)>> 5 0 R]",
        catalog="/AcroForm<</Fields[5 0 R]>>/Outlines<</First 6 0 R>>",
        objects=[
            "<</Type/Annot/Subtype/Widget/FT/Tx/T(team)/V(A value)/Rect[0 0 99 20]>>",
            "<</Title(Chapter)/First 7 0 R>>",
            "<</Title(Section)/Next 6 0 R>>",
        ],
    )
    assert text_of(file) == "Body\n\nA comment\n\nA value\n\nChapter\nSection"


def test_a_file_pinned_to_a_page_is_a_child():
    spec = "/FS<</Type/Filespec/F(note.txt)/EF<</F 5 0 R>>>>"
    page = f"/Annots[<</Subtype/FileAttachment/Rect[0 0 9 9]{spec}>>]"
    _, child = parse(pdf(["Body"], page=page, objects=[pdf_stream("Pinned")]), "a.pdf")
    assert (child.id, child["text"]) == ("a.pdf!note.txt", "Pinned")


def test_attachments_over_the_limit_fail_alone(monkeypatch):
    monkeypatch.setattr(pdf_file, "MAX_ATTACHMENT_BYTES", 10)
    doc, small, large = parse(pdf_attaching([("a.txt", b"Small"), ("b.txt", b"Much larger")]))
    assert (doc["text"], small["text"]) == ("Outer", "Small")
    assert large.reason.startswith("too large")


def test_a_page_without_text_goes_on_with_a_note():
    (doc,) = parse(pdf([]))
    assert (doc["text"], doc["pages"], doc._notes) == ("", 1, ("no text layer",))


def test_a_locked_file_is_dropped_and_does_not_colour_the_next():
    assert parse(pdf(["Secret"], trailer=LOCKED))[0].reason == "encrypted: the PDF needs a password"
    with pytest.raises(DocumentError, match="pages cannot be found"):
        parse(pdf([]).replace(b"[3 0 R]/Count 1", b"[     ]/Count 0"))


def test_junk_around_the_file_is_tolerated():
    assert text_of(b"HTTP/1.1 200 OK\r\n\r\n" + pdf(["Words"]) + b"\0" * 9000, "a.pdf") == "Words"


def test_a_file_that_lost_its_end_fails():
    with pytest.raises(DocumentError, match="corrupt PDF: the file is cut short"):
        parse(pdf(["Words"])[:-30])
