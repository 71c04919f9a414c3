"""The dialects' scripts, commands and handlers with side effects."""

import csv
import io
import json
import shutil
import sys

import pytest
from PIL import Image

from docweir import Document, Pipeline
from foreign import (
    handler,
    lucille,
    lucille_config,
    lucille_fields,
    norconex,
    norconex_config,
    refusal,
    stage,
)
from projects import complaints

needs_groovy = pytest.mark.skipif(not shutil.which("groovy"), reason="needs the program groovy")

LUCILLE_SCRIPTS = {
    "EmbeddedPython": """
seen = globals().get("seen", 0) + 1
doc.a.b = doc["n"] / 2; doc.a.l.append(seen); del doc.items; doc.had = "x" in doc
rawDoc.addToField("n", rawDoc.getString("n")); rawDoc.setOrAdd("id2", rawDoc.getId())
rawDoc.setDropped(doc.id == "gone")""",
    "ApplyJavascript": """
var seen = (globalThis.seen ?? 0) + 1;
doc.a.b = doc["n"] / 2; doc.a.l.push(seen); delete doc.items; doc.had = doc.x !== null;
rawDoc.addToField("n", rawDoc.getString("n")); rawDoc.setOrAdd("id2", rawDoc.getId());
rawDoc.setDropped(doc.id == "gone")""",
}


@pytest.mark.parametrize("name", LUCILLE_SCRIPTS)
def test_lucille_scripts(project, name):
    project.write("script.txt", LUCILLE_SCRIPTS[name])
    given = {"n": 4, "a": {"l": []}, "items": 1, "f": 2.0, "___children": [{"id": "c"}]}
    stages = [stage(name, scriptPath="script.txt")]
    indexed = lucille(project, stages, {"id": "gone", **given}, {"id": "b", **given})
    expected = {"id": "b", "n": [4, "4"], "a": {"l": [2], "b": 2}, "f": 2.0, "had": False}
    expected |= {"id2": "b", "___children": [{"id": "c"}]}
    assert json.dumps(indexed.documents, sort_keys=True) == json.dumps([expected], sort_keys=True)
    assert indexed.dropped == 1
    for script in ("doc.id = 'other'", "doc.missing.deeper"):
        assert len(lucille(project, [stage(name, script=script)], {"id": "a"}).failed) == 1


def test_external_python_replaces_the_fields(project):
    project.write("helper.py", "FACTOR = 2")
    project.write(
        "mine.py",
        "import json, helper\ndef go(doc):\n    print('noise')\n    if doc['n'] == 1: return None\n"
        "    return json.dumps({'id': 'other', 'half': helper.FACTOR / doc['n']})",
    )
    stages = [stage("ExternalPython", scriptPath="mine.py", functionName="go")]
    indexed = lucille(project, stages, *({"id": "a", "n": n} for n in (0, 1, 4)))
    assert indexed.documents == [{"id": "a", "n": 1}, {"id": "a", "half": 0.5}]
    assert indexed.failed == ["line 5 of the script: ZeroDivisionError: division by zero"]


def test_print_empties_its_file_once_in_a_run(project):
    options = {"outputFile": "out/d.jsonl", "shouldLog": False, "blacklist": ["run_id", "id"]}
    lucille_config(project, [stage("Print", appendThreadName=False, **options)])
    for _ in range(2):
        assert complaints(project.cli("run", "-c", "lucille.conf", "--workers", "2")) == []
        assert project.lines("out/d.jsonl") == ['{"id":"0"}']
    assert lucille_fields(project, stage("Print", whitelist=["a"], **options), a=1, b=2) == {
        "a": 1,
        "b": 2,
    }
    (own,) = (project.folder / "out").glob("d-*.jsonl")
    assert own.read_text() == '{"id":"a","a":1}\n'


@pytest.mark.parametrize(
    "engine", ["JavaScript", "python", pytest.param("groovy", marks=needs_groovy)]
)
def test_norconex_scripts(project, engine):
    script = """metadata.add('seen', reference, metadata.getStrings('n').size())
metadata.set('first', metadata.getInteger('n') + 1); metadata.remove('old')
metadata.get('n').add('9'); metadata.set('parsed', parsed)
returnValue = content + '!'"""
    handlers = [handler("ScriptTransformer", engineName=engine, script=script)]
    found = norconex(project, handlers, "hi", {"n": ["1", "2"], "old": ["x"]})["a.txt"]
    assert (found.content, found.reason) == ("hi!", "")
    own = {name: value for name, value in found.metadata.items() if "document" not in name}
    assert own == {
        "n": ["1", "2", "9"],
        "seen": ["a.txt", "2"],
        "first": ["2"],
        "parsed": ["false"],
    }


def test_a_norconex_script_on_fields_and_as_a_condition(project):
    on_fields = handler(
        "ScriptTransformer", fieldMatcher="n", script="fieldValueIndex ? content * 2 : null"
    )
    test = {"class": "ScriptCondition", "fieldMatcher": "n", "script": "content == '4' && 'TRUE'"}
    handlers = [on_fields, {"ifNot": {"condition": test, "then": [handler("Reject")]}}]
    found = norconex(project, handlers, "hi", {"n": ["1", "2"]})["a.txt"]
    assert (found.status, found.content, found.metadata["n"]) == ("success", "hi", ["1", "4"])
    assert norconex(project, handlers, "hi", {"n": ["2"]})["a.txt"].status == "rejected"
    lua = [handler("ScriptTransformer", engineName="lua", script="x")]
    assert "is a Java class" in refusal(norconex_config(project, lua))


@pytest.mark.parametrize("form", ["json", "xml", "properties"])
def test_fields_go_to_a_command_and_come_back(project, form):
    formats = {"metadataInputFormat": form, "metadataOutputFormat": form, "onSet": "prepend"}
    external = handler("ExternalTransformer", command="cp ${INPUT_META} ${OUTPUT_META}", **formats)
    values = [" é=<\\\n", "b"]
    found = norconex(project, [external], "same", {"a b:": values})["a.txt"]
    assert (found.content, found.metadata["a b:"]) == ("same", values * 2)


def test_a_command_is_split_before_the_reference_is_put_in(project):
    code = "import os, sys; print(sys.argv[1:], os.environ.get('HOME'), os.environ['A'])"
    command = f"""{sys.executable} -c "{code}" 'a b' ${{REFERENCE}}"""
    handlers = [handler("ExternalParser", command=command, environmentVariables={"A": 1})]
    assert (
        norconex(project, handlers, reference="x 'y")["x 'y"].content
        == """['a b', "x 'y"] None 1\n"""
    )
    assert "as text" in norconex(project, handlers, reference="--help")["--help"].reason
    failing = [handler("ExternalTransformer", command="false")]
    assert norconex(project, failing)["a.txt"].status == "error"


def test_save_document(project):
    save = [handler("SaveDocumentTransformer", saveDir="out", pathToField="at")]
    for reference in ("https://example.org/a", "https://example.org/a/b.txt", "../../up"):
        found = norconex(project, save, reference, reference=reference)[reference]
    assert found.metadata["at"][0].startswith(str(project.folder / "out"))
    assert project.lines("out/https/example.org/a/default.file") == ["https://example.org/a"]
    assert project.lines("out/https/example.org/a/b.txt") == ["https://example.org/a/b.txt"]
    most = len(str(project.folder / "out")) + 21
    save[0]["handler"] |= {"maxPathLength": most, "escape": True}
    (path,) = norconex(project, save, reference="a b" * 20)["a b" * 20].metadata["at"]
    assert (len(path), path[-20:-10]) == (most, "a_32_ba_32")


def test_field_report_and_debug(project, caplog):
    options = {
        "file": str(project.folder / "r.csv"),
        "maxSamples": 2,
        "withHeaders": True,
        "withOccurences": True,
    }
    debug = handler(
        "DebugTransformer", logFields=["a"], logContent=True, logLevel="WARN", prefix="> "
    )
    handlers = [handler("FieldReportTransformer", truncateSamplesAt=3, **options), debug]

    with Pipeline.load(norconex_config(project, handlers)) as pipeline:
        for values in (["=1+2"], ["=1+3", "b", "c"]):
            pipeline.process(Document("d", {"a": values}, b"hi"))
    header, first, *_ = csv.reader(project.lines("r.csv"))
    assert (header[:2], first) == (["Field Name", "Occurences"], ["a", "2", "'=1+", "b"])
    assert [record.getMessage().split(": ")[-1] for record in caplog.records[:2]] == [
        "> a==1+2",
        "> CONTENT=hi",
    ]


@pytest.mark.parametrize(
    ("options", "form", "size"),
    [
        ({}, "PNG", (40, 20)),
        ({"targetFormat": "jpg", "scale": {"factor": 2}}, "JPEG", (80, 40)),
        ({"scale": {"width": 10}}, "PNG", (10, 5)),
        ({"scale": {"height": 10, "stretch": True}}, "PNG", (10, 10)),
        ({"rotation": 90, "crop": {"y": 25, "width": 15}}, "PNG", (15, 15)),
        ({"contentTypeMatcher": "image/png", "rotation": 90}, "GIF", (40, 20)),
    ],
)
def test_image_transformer(project, options, form, size):
    Image.new("RGB", (40, 20)).save(data := io.BytesIO(), "gif")
    with Pipeline.load(
        norconex_config(project, [handler("ImageTransformer", **options)])
    ) as pipeline:
        (doc,) = pipeline.process(Document("a.gif", blob=data.getvalue())).documents
    image = Image.open(doc.blob.open())
    assert (image.format, image.size) == (form, size)
