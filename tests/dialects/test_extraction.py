"""The dialects' parsers, and Lucille's stages for chunks, OCR and models."""

import base64
import io
import json
import shutil
import zipfile

import pytest
from PIL import Image, ImageDraw, ImageFont

from foreign import (
    handler,
    lucille,
    lucille_config,
    lucille_fields,
    norconex,
    refusal,
    stage,
)
from servers import Reply, site  # noqa: F401

PAGE = """<html lang="en"><head><title>Tides</title><meta name="keywords" content="sea, moon">
<meta property="og:title" content="Og"><script>x</script></head><body><h1>High</h1><p>at  noon</p>\
<ul><li>one</li></ul></body></html>"""
MAIL = """From: Ann Lee <ann@example.com>\nTo: bo@example.com\nSubject: Rota\nX-Team: hr
Date: Fri, 31 Jan 2020 10:00:00 +0100\nMIME-Version: 1.0\n\nSee you.\n"""
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs tesseract")


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


def parsed(project, content, reference, **options):
    parser = handler("DefaultParser", ocr={"disabled": True}, **options)
    return norconex(project, [parser], content, reference=reference)


@pytest.mark.parametrize(
    ("reference", "content", "text", "content_type", "family"),
    [
        ("a.txt", "One.\n\nTwo.", "One.\n\nTwo.\n", "text/plain", "text"),
        ("a.csv?page=2", "a,b\n1,2", "a,b\n1,2\n", "text/csv", "spreadsheet"),
        ("a.json", '{"a": "\\u00e9"}', '{"a": "\\u00e9"}\n', "application/json", "sourcecode"),
        ("a.xml", "<a><b>x</b><!-- c --><b>y</b></a>", "  x y\n", "application/xml", "xml"),
        ("a.rss", "<rss><a>x</a></rss>", "  x\n", "application/rss+xml", "xml"),
        ("a.html", PAGE, "High\nat  noon\n\tone\n\n", "text/html", "html"),
        ("a.eml", MAIL, "See you.\n", "message/rfc822", "email"),
        ("a.bin", b"\0\1\2\xff" * 50, "", "application/octet-stream", "other"),
    ],
)
def test_the_text_is_laid_out_as_by_tika(project, reference, content, text, content_type, family):
    found = parsed(project, content, reference)[reference]
    assert (found.status, found.content) == ("success", text)
    assert found.metadata["document.contentType"] == [content_type]
    assert found.metadata["document.contentFamily"] == [family]
    assert found.metadata["Content-Length"] == [str(len(content))]


@pytest.mark.parametrize(
    ("reference", "content", "content_type"),
    [
        ("https://example.com/news", "<div>One</div>", "text/html"),
        ("a.html!html > body > h2.wide", '<h2 class="wide">One</h2>', "text/html"),
        ("a.xml!0", "<item><title>One</title></item>", "text/html"),
        ("a.xml", '<?xml version="1.0"?><item><title>One</title></item>', "application/xml"),
        ("a.xml", "<rss><channel><title>One</title></channel></rss>", "application/rss+xml"),
        (
            "a",
            '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"/>',
            "application/atom+xml",
        ),
        ("a.svg", "<svg><title>One</title></svg>", "image/svg+xml"),
        ("a.txt", "<li>One</li>", "text/plain"),
        ("a.pdf", "One", "text/plain"),
        ("a.pdf", "", "application/pdf"),
    ],
)
def test_the_bytes_weigh_more_than_the_reference(project, reference, content, content_type):
    found = norconex(project, [], content, reference=reference)[reference]
    assert found.metadata["document.contentType"] == [content_type]


def test_fields_have_tikas_names_and_aliases(project):
    page = parsed(project, PAGE, "a.html")["a.html"].metadata
    assert page["Content-Type"] == ["text/html; charset=UTF-8"]
    for name in ("keywords", "dc:subject", "subject", "meta:keyword"):
        assert page[name] == ["sea, moon"]
    assert (page["og:title"], page["Content-Language"]) == (["Og"], ["en"])
    mail = parsed(project, MAIL, "a.eml")["a.eml"].metadata
    assert (mail["title"], mail["dcterms:created"]) == (["Rota"], ["2020-01-31T09:00:00Z"])
    assert (mail["Message:From-Email"], mail["Message-To"]) == (
        ["ann@example.com"],
        ["bo@example.com"],
    )
    assert mail["dc:creator"] == ["Ann Lee <ann@example.com>"]
    assert mail["Message:Raw-Header:X-Team"] == ["hr"]
    plain = norconex(project, [handler("TikaParser")], PAGE, {"dc:title": ["Mine"]}, "a.html")
    assert plain["a.html"].metadata["dc:title"] == ["Mine", "Tides"]
    assert "title" not in plain["a.html"].metadata


def test_every_file_of_the_corpus_gives_its_phrases(project, shared):
    from docweir import Document, Pipeline

    config = project.write("importer.yaml", "handlers: [{handler: {class: DefaultParser}}]")
    lines = (shared / "corpus/manifest.jsonl").read_text("utf-8").splitlines()
    files = [one for one in map(json.loads, lines) if one.get("contains") and not one.get("needs")]
    missed = []
    with Pipeline.load(config) as pipeline:
        for one in files:
            result = pipeline.process(Document(one["file"], blob=shared / "corpus" / one["file"]))
            (doc,) = result.documents
            text = " ".join(" ".join([doc.body, *doc.get("title", ())]).split())
            missed += [(doc.id, p) for p in one["contains"] if " ".join(p.split()) not in text]
    assert len(files) > 100
    assert missed == []


ARCHIVE = zipped(a_html=PAGE, in_zip=zipped(deep_txt="Deep."))
ZIP = [{"pattern": "application/zip"}]


def test_embedded_files_are_merged_unless_they_are_split(project):
    merged = parsed(project, ARCHIVE, "z.zip")["z.zip"]
    assert merged.content.split() == [
        "a.html",
        "High",
        "at",
        "noon",
        "one",
        "in.zip",
        "deep.txt",
        "Deep.",
    ]
    assert merged.metadata["title"] == ["Tides"]
    split = parsed(project, ARCHIVE, "z.zip", embedded={"splitContentTypes": ZIP})
    assert sorted(split) == ["z.zip", "z.zip!a.html", "z.zip!in.zip", "z.zip!in.zip!deep.txt"]
    assert split["z.zip"].content.split() == ["a.html", "in.zip"]
    deep = split["z.zip!in.zip!deep.txt"]
    assert (deep.content, deep.metadata["document.embedded.type"]) == ("Deep.\n", ["package-file"])
    assert deep.metadata["document.embedded.reference"] == ["deep.txt"]


@pytest.mark.parametrize(
    ("embedded", "words"),
    [
        ({"maxEmbeddedDepth": 0}, set()),
        ({"maxEmbeddedDepth": 1}, {"High"}),
        ({"maxEmbeddedDepth": 1, "splitContentTypes": ZIP}, {"High"}),
        ({"skipEmbeddedContentTypes": ["text/html"]}, {"Deep."}),
        ({"skipEmbeddedOfContentTypes": ZIP}, set()),
    ],
)
def test_embedded_files_can_be_left_unread(project, embedded, words):
    imported = parsed(project, ARCHIVE, "z.zip", embedded=embedded).values()
    assert {"High", "Deep."} & {word for one in imported for word in one.content.split()} == words


def test_a_corrupt_file_is_an_error_and_an_empty_one_passes(project):
    assert parsed(project, b"%PDF-1.4\n" + bytes(200), "a.pdf")["a.pdf"].status == "error"
    assert parsed(project, b"", "a.txt")["a.txt"].status == "success"


def extractor(**options):
    return {"class": "com.kmwllc.lucille.tika.stage.TextExtractor", **options}


def test_the_text_extractor(project):
    data = base64.b64encode(PAGE.encode()).decode()
    found = lucille_fields(project, extractor(byteArrayField="f"), f=data, text="old")
    assert found["text"] == ["old", "High\nat  noon\n\tone\n\n"]
    assert (found["tika_dc_title"], found["tika_content_encoding"]) == ("Tides", "UTF-8")
    project.write("a.html", PAGE)
    options = {
        "textField": "t",
        "textContentLimit": 4,
        "metadataPrefix": "",
        "fieldNamesField": "n",
    }
    options |= {"whitelist": ["dc_title", "og_title"], "blacklist": ["og_title"]}
    found = lucille_fields(project, extractor(filePathField="f", **options), f="a.html")
    assert found == {"f": "a.html", "t": "High", "dc_title": "Tides", "n": "dc_title"}
    hinted = extractor(byteArrayField="f", metadataFields={"Content-Type": "kind"})
    assert lucille_fields(project, hinted, f=data, kind="text/plain")["text"] == f"{PAGE}\n"
    assert lucille_fields(project, hinted) == {}


def test_a_corrupt_file_fails_its_document_only_when_forked(project):
    given = {"id": "a", "f": base64.b64encode(b"%PDF-1.4\n" + bytes(200)).decode()}
    assert lucille(project, [extractor(byteArrayField="f")], given).documents[0]["text"] == ""
    forked = extractor(byteArrayField="f", fork={"enabled": True})
    assert "corrupt PDF" in lucille(project, [forked], given).failed[0]


def extracted(project, content, fields=(), **options):
    data = base64.b64encode(content).decode()
    return lucille_fields(project, extractor(byteArrayField="f", **options), f=data, **dict(fields))


def test_the_text_extractor_merges_embedded_files_until_its_time_is_up(project):
    assert {"High", "Deep."} <= set(extracted(project, ARCHIVE)["text"].split())
    many = zipped(**{f"{number}_txt": "Word" for number in range(500)})
    assert extracted(project, many, parseTimeout=60_000)["text"].count("Word") == 500
    given = {"id": "a", "f": base64.b64encode(many).decode()}
    hurried = extractor(byteArrayField="f", parseTimeout=1)
    (doc,) = lucille(project, [hurried], given, compare=False).documents
    assert doc["text"].count("Word") < 500
    forked = hurried | {"fork": {"enabled": True, "poolSize": 2}}
    assert "time limit" in lucille(project, [forked], given).failed[0]


def test_a_hint_settles_only_what_the_bytes_leave_open(project):
    options = {"metadataFields": {"Content-Type": "kind", "resourceName": "name"}}
    found = extracted(project, ARCHIVE, {"kind": "text/html"}, **options)
    assert found["tika_content_type"] == "application/zip"
    found = extracted(project, b"a,b", {"name": "t.csv", "kind": None}, **options)
    assert (found["tika_content_type"][:8], found["tika_resourcename"]) == ("text/csv", "t.csv")


def test_tikas_config_and_the_older_options(project):
    empty = '<parser class="org.apache.tika.parser.EmptyParser"><mime>text/html</mime></parser>'
    project.write("tika.xml", f"<properties><parsers>{empty}</parsers></properties>")
    found = extracted(project, ARCHIVE, tika_config_path="tika.xml", metadata_whitelist=["none"])
    assert (found.keys(), {"High", "Deep."} & {*found["text"].split()}) == (
        {"f", "text"},
        {"Deep."},
    )


def test_a_missing_file_fails_its_document_only_when_forked(project):
    assert lucille_fields(project, extractor(filePathField="f"), f="none") == {"f": "none"}
    forked = extractor(filePathField="f", fork={"enabled": True})
    assert "none" in lucille(project, [forked], {"id": "a", "f": "none"}).failed[0]


@pytest.mark.parametrize(
    ("options", "text", "chunks"),
    [
        (
            {},
            "Dr. Lee left at 3.5 p.m. today. Why? J. Doe knows.",
            ["Dr. Lee left at 3.5 p.m. today.", "Why?", "J. Doe knows."],
        ),
        ({"chunkingMethod": "FIXED", "lengthToSplit": 3}, "ab cdef", ["ab ", "cde", "f"]),
        ({"chunkingMethod": "paragraph"}, "a\nb \n\n c\n\n", ["a\nb", "c"]),
        ({"chunkingMethod": "custom", "regex": ","}, "a,,b,", ["a", "", "b"]),
        ({"chunksToMerge": 3, "chunksToOverlap": 2}, "One. Two.", ["One. Two."]),
        ({}, " \n", []),
    ],
)
def test_chunk_text(project, options, text, chunks):
    found = lucille_fields(project, stage("ChunkText", source="t", **options), t=text)
    assert [child["text"] for child in found.get("___children", ())] == chunks


def test_a_misspelt_chunking_method_is_refused(project):
    stages = [stage("ChunkText", source="t", chunkingMethod="paragraf")]
    assert "Did you mean 'paragraph'?" in refusal(lucille_config(project, stages))


@needs_tesseract
@pytest.mark.parametrize("name", ["form.png", "form.pdf"])
def test_ocr_of_a_whole_file_and_of_regions(project, name):
    image = Image.new("L", (900, 400), 255)
    for top, word in ((50, "Harbour office"), (250, "Winter ferry")):
        ImageDraw.Draw(image).text((50, top), word, font=ImageFont.load_default(70))
    image.save(project.folder / name, resolution=300)
    region = {"x": 0, "y": 200, "width": 900, "height": 200, "dest": "lower"}
    ocr = {"class": "com.kmwllc.lucille.ocr.stage.ApplyOCR", "lang": "eng", "pathField": "f"}
    ocr |= {"extractionTemplates": [{"name": "t", "regions": [region]}], "pagesField": "pages"}
    found = lucille_fields(project, ocr | {"extractAllDest": "all"}, f=name, pages='{"0": "t"}')
    assert (found["all"].split(), found["lower"]) == (
        ["Harbour", "office", "Winter", "ferry"],
        "Winter ferry\n",
    )
    assert lucille_fields(project, ocr | {"pages": {"0": "t"}}, f="absent.png") == {
        "f": "absent.png"
    }


@pytest.fixture
def openai(site, monkeypatch):  # noqa: F811
    def answer(request):
        texts = json.loads(request.body)["input"]
        data = [{"index": n, "embedding": [len(text), 0.5]} for n, text in enumerate(texts)]
        return Reply(json.dumps({"data": data}).encode())

    site.pages["/v1/embeddings"] = answer
    monkeypatch.setenv("OPENAI_BASE_URL", f"{site.url}/v1")
    monkeypatch.setenv("EMBED_API_KEY", "sk-test")


@pytest.mark.usefixtures("openai")
def test_openai_embed(project):
    children = [{"id": "b", "t": "four"}, {"id": "c", "t": " "}]
    embed = stage(
        "OpenAIEmbed", source="t", apiKey="sk-test", embedDocument=False, embedChildren=True
    )
    found = lucille_fields(project, embed, t="one", ___children=children)
    assert "embeddings" not in found
    assert [child.get("embeddings") for child in found["___children"]] == [[4, 0.5], None]
    as_in_the_manual = stage("OpenAIEmbed", fields=["t"], dest=["v"], apiKey="sk-test")
    assert lucille_fields(project, as_in_the_manual, t="one", v=[1])["v"] == [3, 0.5]


def test_prompt_ollama(project, site):  # noqa: F811
    def answer(request):
        sent = json.loads(request.body)["messages"][-1]["content"]
        content = sent if "echo" in sent else "No idea."
        return Reply(json.dumps({"done": True, "message": {"content": content}}).encode())

    site.pages["/api/chat"] = answer
    prompt = stage(
        "PromptOllama", hostURL=site.url, modelName="m", fields=["q"], updateMode="append"
    )
    assert lucille_fields(project, prompt, q="echo", other=1) == {"q": ["echo", "echo"], "other": 1}
    assert lucille_fields(project, prompt, q="why")["ollamaResponse"] == "No idea."
    strict = lucille(project, [prompt | {"requireJSON": True}], {"id": "a", "q": "why"})
    assert "not a JSON object" in strict.failed[0]
