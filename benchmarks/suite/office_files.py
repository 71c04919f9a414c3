"""Writing plain PDF, Word, PowerPoint and Excel files, with the standard library alone.

Each function takes paragraphs that need no escaping, and returns the file's bytes.
"""

import io
import textwrap
import zipfile
import zlib

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument"
_LINES_ON_A_PAGE = 54
_PARAGRAPHS_ON_A_SLIDE = 2
_WORDS_IN_A_RUN = 4


def _groups(things, size):
    return [things[start : start + size] for start in range(0, len(things), size)]


def _runs(paragraph):
    """Editing leaves a paragraph in many pieces, each with its own formatting."""
    return [" ".join(words) + " " for words in _groups(paragraph.split(), _WORDS_IN_A_RUN)]


def pdf(paragraphs):
    lines = [line for paragraph in paragraphs for line in (*textwrap.wrap(paragraph, 90), "")]
    pages = _groups(lines, _LINES_ON_A_PAGE)
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        shown = "".join(f"({line})'" for line in page)
        stream = zlib.compress(f"BT/F 10 Tf 13 TL 60 790 Td{shown} ET".encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
            b"/Contents %d 0 R>>" % (len(objects) + 2),
            b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream),
        ]
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    trailer = b"trailer\n<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF\n"
    return body + table + trailer % (len(objects) + 1, len(body))


def docx(paragraphs):
    run = '<w:r><w:rPr><w:sz w:val="22"/></w:rPr><w:t xml:space="preserve">{}</w:t></w:r>'
    body = "".join(f"<w:p>{''.join(map(run.format, _runs(one)))}</w:p>" for one in paragraphs)
    namespace = f"{_SCHEMAS}/wordprocessingml/2006/main"
    main = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return _package("word/document.xml", "wordprocessingml.document", main, "", [])


def pptx(paragraphs):
    namespaces = (
        f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:r="{_RELATIONS}" '
        f'xmlns:a="{_SCHEMAS}/drawingml/2006/main"'
    )
    run = '<a:r><a:rPr lang="en-GB"/><a:t>{}</a:t></a:r>'
    shape = "<p:sp><p:txBody><a:bodyPr/><a:p>{}</a:p></p:txBody></p:sp>"
    shapes = [shape.format("".join(map(run.format, _runs(one)))) for one in paragraphs]
    slides = [
        f"<p:sld {namespaces}><p:cSld><p:spTree>{''.join(some)}</p:spTree></p:cSld></p:sld>"
        for some in _groups(shapes, _PARAGRAPHS_ON_A_SLIDE)
    ]
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    main = f"<p:presentation {namespaces}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>"
    return _package("ppt/presentation.xml", "presentationml.presentation", main, "slide", slides)


def xlsx(paragraphs):
    """A row for each few words, with three numbers beside them."""
    namespaces = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    rows = "".join(
        f'<row r="{n}"><c r="A{n}" t="inlineStr"><is><t>{label}</t></is></c>'
        f'<c r="B{n}"><v>{n}</v></c><c r="C{n}"><v>{len(label)}</v></c>'
        f'<c r="D{n}"><v>{n * len(label) / 4}</v></c></row>'
        for n, label in enumerate((run for one in paragraphs for run in _runs(one)), 1)
    )
    sheet = f"<worksheet {namespaces}><sheetData>{rows}</sheetData></worksheet>"
    listed = '<sheets><sheet name="Stock" sheetId="1" r:id="r0"/></sheets>'
    main = f"<workbook {namespaces}>{listed}</workbook>"
    return _package("xl/workbook.xml", "spreadsheetml.sheet", main, "worksheet", [sheet])


def _package(main_name, main_type, main, kind, parts):
    """The main part knows the others, which are all of one kind, as r0, r1 and so on."""
    folder, _, base = main_name.partition("/")
    named = {f"{kind}s/{kind}{number}.xml": part for number, part in enumerate(parts, 1)}
    types = {main_name: f"{main_type}.main"}
    types |= {f"{folder}/{name}": f"{main_type.partition('.')[0]}.{kind}" for name in named}
    overrides = "".join(
        f'<Override PartName="/{name}" ContentType="{_TYPES}.{ending}+xml"/>'
        for name, ending in types.items()
    )
    members = {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{overrides}</Types>'
        ),
        "_rels/.rels": _relationships("officeDocument", [main_name]),
        main_name: main,
        f"{folder}/_rels/{base}.rels": _relationships(kind, named),
        **{f"{folder}/{name}": part for name, part in named.items()},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _relationships(kind, targets):
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, target in enumerate(targets)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
