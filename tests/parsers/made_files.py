"""Small files of each format, built from their structure, and a way to parse them."""

import io
import posixpath
import struct
import zipfile

from docweir.core.document import Document
from docweir.stages.parse import Parse

TRANSITIONAL = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"
_PREFIXES = {
    "w": ("wordprocessingml", "main"),
    "p": ("presentationml", "main"),
    "a": ("drawingml", "main"),
    "c": ("drawingml", "chart"),
    "dgm": ("drawingml", "diagram"),
    "r": ("officeDocument", "relationships"),
    "mc": ("markup", "compatibility"),
}


def parse(content, name="file", fields=None, **options):
    """The parsed document, followed by those embedded in it."""
    doc = Document(name, fields, content.encode() if isinstance(content, str) else content)
    return [doc, *(Parse(**options).process(doc) or ())]


def text_of(content, name="file"):
    return parse(content, name)[0]["text"]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def office(main, parts, links=(), main_type="", namespaces=TRANSITIONAL):
    """A package of `parts`. A link is (from, kind, to), and its id is the name of its target."""
    declared = "".join(f' xmlns:{p}="{namespaces.format(*ns)}"' for p, ns in _PREFIXES.items())
    declared += f' xmlns="{namespaces.format("spreadsheetml", "main")}"'
    members = {"[Content_Types].xml": f'<Types><Override ContentType="{main_type}"/></Types>'}
    for name, part in parts.items():
        members[name] = part.replace(">", f"{declared}>", 1) if isinstance(part, str) else part
    listings = {}
    for source, kind, target in [("", "officeDocument", main), *links]:
        folder, name = posixpath.split(source)
        listings.setdefault(posixpath.join(folder, "_rels", f"{name}.rels"), []).append(
            f'<Relationship Id="{posixpath.basename(target)}" '
            f'Type="{namespaces.format("officeDocument", "relationships")}/{kind}" '
            f'Target="{posixpath.relpath(target, folder or ".")}"/>'
        )
    for name, entries in listings.items():
        members[name] = f"<Relationships>{''.join(entries)}</Relationships>"
    return zipped(members)


def paragraph(text, prefix="w"):
    return f"<{prefix}:p><{prefix}:r><{prefix}:t>{text}</{prefix}:t></{prefix}:r></{prefix}:p>"


def docx(body, related=(), **settings):
    """`related` holds (kind, name, content) for each part that the document refers to."""
    main = "word/document.xml"
    parts = {main: f"<w:document><w:body>{body}</w:body></w:document>"}
    parts |= {f"word/{name}": content for _, name, content in related}
    links = [(main, kind, f"word/{name}") for kind, name, _ in related]
    return office(main, parts, links, **settings)


def docx_embedding(files):
    related = [("package", f"embeddings/{name}", data) for name, data in files.items()]
    return docx(paragraph("Outer"), related)


def xlsx(rows, after="", shared=(), formats=(), settings="", related=(), **package):
    """One sheet, "Costs". Style 0 is General, and style n has the nth of `formats`."""
    main, sheet = "xl/workbook.xml", "xl/worksheets/sheet1.xml"
    codes = "".join(
        f'<numFmt numFmtId="{200 + n}" formatCode="{c}"/>' for n, c in enumerate(formats)
    )
    styles = "".join(f'<xf numFmtId="{200 + n}"/>' for n in range(len(formats)))
    parts = {
        main: f"<workbook><workbookPr {settings}/>"
        '<sheets><sheet name="Costs" r:id="sheet1.xml"/></sheets></workbook>',
        sheet: f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>",
        "xl/strings.xml": f"<sst>{''.join(f'<si>{string}</si>' for string in shared)}</sst>",
        "xl/styles.xml": f"<styleSheet><numFmts>{codes}</numFmts>"
        f'<cellXfs><xf numFmtId="0"/>{styles}</cellXfs></styleSheet>',
        **{f"xl/{name}": content for _, name, content in related},
    }
    links = [
        (main, "worksheet", sheet),
        (main, "sharedStrings", "xl/strings.xml"),
        (main, "styles", "xl/styles.xml"),
        *((sheet, kind, f"xl/{name}") for kind, name, _ in related),
    ]
    return office(main, parts, links, **package)


def shape(text, placeholder=None):
    mark = f'<p:ph type="{placeholder}"/>' if placeholder else ""
    body = f"<p:txBody>{paragraph(text, 'a')}</p:txBody>"
    return f"<p:sp><p:nvSpPr><p:nvPr>{mark}</p:nvPr></p:nvSpPr>{body}</p:sp>"


def slide(*shapes):
    return f"<p:sld><p:cSld><p:spTree>{''.join(shapes)}</p:spTree></p:cSld></p:sld>"


def pptx(slides, related=(), **settings):
    """The slides' parts are numbered backwards. The first slide refers to the `related` ones."""
    main = "ppt/presentation.xml"
    names = [f"slide{number}.xml" for number in range(len(slides), 0, -1)]
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="{name}"/>' for n, name in enumerate(names))
    parts = {main: f"<p:presentation><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>"}
    parts |= {f"ppt/slides/{name}": part for name, part in zip(names, slides, strict=True)}
    parts |= {f"ppt/{name}": content for _, name, content in related}
    links = [(main, "slide", f"ppt/slides/{name}") for name in sorted(names)]
    links += [(f"ppt/slides/{names[0]}", kind, f"ppt/{name}") for kind, name, _ in related]
    return office(main, parts, links, **settings)


def ole(name, data):
    """A compound file with one stream, padded to the size from which streams get whole sectors."""
    data = data.ljust(4096, b"\0")
    sectors, end, free = -(-len(data) // 512), 0xFFFFFFFE, 0xFFFFFFFF

    def entry(label, kind, child, start, size):
        encoded = f"{label}\0".encode("utf-16-le")
        links = (free, free, child)
        return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded), kind, 1, *links, start, size)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    table = struct.pack(f"<{sectors + 2}I", 0xFFFFFFFD, end, *range(3, sectors + 2), end)
    directory = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, free, 2, len(data))
    blocks = (header.ljust(512, b"\xff"), table.ljust(512, b"\xff"), directory.ljust(512, b"\0"))
    return b"".join(blocks) + data.ljust(sectors * 512, b"\0")


def pdf_stream(data):
    return f"<</Length {len(data)}>>\nstream\n{data}\nendstream"


def pdf(lines, page="", catalog="", trailer="", objects=(), matrix="1 0 0 1 0 0"):
    """One page of 12-point `lines`, where "" leaves one blank. `objects` are numbered from 5."""
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R {catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 800 800]/Contents 4 0 R"
        f"/Resources<</Font<</F {font}>>>> {page}>>",
        pdf_stream(f"{matrix} cm BT /F 12 Tf 14 TL 72 700 Td {shown} ET"),
        *objects,
    ]
    file, table = "%PDF-1.7\n", "0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(bodies) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R {trailer}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return f"{file}xref\n0 {size}\n{table}{end}".encode("latin-1")


def pdf_attaching(files):
    """`files` holds (name, bytes) pairs."""
    names = " ".join(
        f"({index:05}) <</Type/Filespec/F({name})/EF<</F {5 + index} 0 R>>>>"
        for index, (name, _) in enumerate(files)
    )
    streams = [pdf_stream(data.decode("latin-1")) for _, data in files]
    return pdf(["Outer"], catalog=f"/Names<</EmbeddedFiles<</Names[{names}]>>>>", objects=streams)
