"""The options of Norconex's transformers that no recorded case covers."""

import sys
import time
import uuid
from datetime import UTC, datetime

import pytest

from foreign import handler, norconex, norconex_config, refusal

F = {"fieldMatcher": {"pattern": "f"}}


def regex(pattern, **flags):
    return {"method": "regex", "pattern": pattern, **flags}


def ops(*operations):
    return {"operations": list(operations)}


def imported(project, name, options, content="", **fields):
    handlers = [handler(f"{name}Transformer", **options)]
    return norconex(project, handlers, content, fields)["a.txt"]


def own_fields(found):
    assert found.status == "success", found.reason
    return {name: value for name, value in found.metadata.items() if "document." not in name}


def between(start, end, **more):
    return {"startMatcher": start, "endMatcher": end, **more}


def finding(pattern, flags=None, **more):
    return {"patterns": [{"regex": {"pattern": pattern, **(flags or {})}, "toField": "f"} | more]}


def dates(*formats, **more):
    return {"fromField": "f", "fromFormats": list(formats), **more}


IN_PLACE = [
    ("CharacterCase", {"caseType": "swap"}, ["aB ß"], ["Ab ß"]),
    ("CharacterCase", {"caseType": "words"}, ["well-known uSA\tx"], ["Well-known USA\tX"]),
    ("CharacterCase", {"caseType": "wordsFully"}, ["o'NEIL uSA"], ["O'neil Usa"]),
    ("CharacterCase", {"caseType": "string"}, ["1st a", "_é"], ["1st a", "_É"]),
    ("CharacterCase", {"caseType": "sentences"}, [" a.  b. . c"], [" A.  B. . C"]),
    ("CharacterCase", {"caseType": "sentences"}, ["...a.b. ?c. . "], ["...A.b. ?C. . "]),
    ("CharacterCase", {"caseType": "UPPER"}, ["a"], ["a"]),
    ("CharacterCase", {"caseType": "upper", "applyTo": "nothing"}, ["a"], ["a"]),
    ("CollapseRepeating", {"strings": ["ab"], "ignoreCase": True}, ["abABaB!"], ["aB!"]),
    ("CollapseRepeating", {"strings": ["\\t", "\\r", "."]}, ["\t\t\r\r..aa"], ["\t\r.aa"]),
    ("StripBefore", {}, ["a"], ["a"]),
    ("StripBefore", {"stripBeforeMatcher": regex("x*")}, ["ab"], ["ab"]),
    (
        "StripAfter",
        {"stripAfterMatcher": {"pattern": "cafe", "ignoreDiacritic": True}},
        ["é café au lait"],
        ["é café"],
    ),
    ("StripBetween", ops(between('"', '"')), ['a"b"c"d"e"'], ['a""c""e"']),
    ("StripBetween", ops(between("(", ")", inclusive=True)), ["a(b(c)d)e"], ["ad)e"]),
    ("StripBetween", ops(between("<a", ">", inclusive=True)), ["x<<a>a y>z"], ["xz"]),
    (
        "StripBetween",
        ops(between("<", ">", inclusive=True), between("a", "c")),
        ["a<c>bc"],
        ["ac"],
    ),
    ("Substring", {"begin": 2}, ["a", "😀b"], ["", "b"]),
    ("Truncate", {}, ["abc"], [""]),
    ("Truncate", {"maxLength": 4, "suffix": ".."}, ["abcd", "abcde"], ["abcd", "ab.."]),
    (
        "Truncate",
        {"maxLength": 13, "suffix": "!", "appendHash": True},
        ["abpolygenelubricants"],
        ["ab!2147483648"],
    ),
    ("Charset", {"targetCharset": "US-ASCII"}, ["né €"], ["n? ?"]),
    ("Charset", {"targetCharset": "ISO-8859-1"}, ["né €"], ["né ?"]),
    ("ForceSingleValue", {"action": "KEEPLAST"}, ["a", "b"], ["b"]),
    ("ForceSingleValue", {"action": "mergewith::"}, ["a", "b"], ["a:b"]),
    ("ForceSingleValue", {"action": "other"}, ["a", "b"], ["a,b"]),
]


@pytest.mark.parametrize(("name", "options", "before", "after"), IN_PLACE, ids=str)
def test_a_field_is_changed_in_place(project, name, options, before, after):
    found = imported(project, name, options | F, "kept", f=before, g=before)
    assert (own_fields(found), found.content) == ({"f": after, "g": before}, "kept")


ALL = {"partial": True, "replaceAll": True}
PATH = {"fromField": "f", "fromSeparator": "/"}
OF_FIELDS = [
    ("Copy", ops({"toField": "f"}), ["o"], {"f": ["o", "Text"]}),
    (
        "Copy",
        ops({"toField": "f"}, {"toField": "f", "onSet": "OPTIONAL"}) | {"onSet": "prepend"},
        ["o"],
        {"f": ["Text", "o"]},
    ),
    ("Rename", ops(F | {"toField": "f"}, {"toField": "g"}), ["a"], {"f": ["a"]}),
    (
        "Rename",
        ops({"fieldMatcher": {"pattern": "F", "ignoreCase": True}, "toField": "$1"}),
        ["a"],
        {"$1": ["a"]},
    ),
    ("Delete", {"fieldMatcher": "*"}, ["a"], {"f": ["a"]}),
    ("Delete", {"fieldMatcher": {"pattern": "?", "method": "wildcard"}}, ["a"], {}),
    ("Delete", {"fieldMatcher": {"pattern": "g", "negateMatches": True}}, ["a"], {}),
    ("KeepOnly", {}, ["a"], {"f": ["a"]}),
    ("KeepOnly", {"fieldMatcher": regex("[fg]")}, ["a"], {"f": ["a"]}),
    ("KeepOnly", {"fieldMatcher": regex("f", negateMatches=True)}, ["a"], {}),
    ("Merge", ops(F | {"toField": "g", "deleteFromFields": True}), ["a", "b"], {"g": ["a", "b"]}),
    ("Merge", ops(F | {"toField": "f", "singleValue": True}), ["a", "b"], {"f": ["ab"]}),
    (
        "Merge",
        ops(F | {"toField": "f", "singleValue": True, "singleValueSeparator": "|"}),
        ["a", "b"],
        {"f": ["a|b"]},
    ),
    ("Merge", ops({"fieldMatcher": "x", "toField": "f"}), ["a"], {"f": []}),
    ("Merge", ops({"fieldMatcher": "x", "toField": "f", "singleValue": True}), ["a"], {"f": [""]}),
    ("Split", ops(F | {"separator": ",,"}), [",,a,,,, b,c,,", ""], {"f": ["a", " b,c", ""]}),
    (
        "Split",
        ops(F | {"separator": ".", "toField": "g"}),
        ["a.b"],
        {"f": ["a.b"], "g": ["a", "b"]},
    ),
    ("Split", ops({"separator": "[Te]", "separatorRegex": True, "toField": "f"}), [], ["", "xt"]),
    ("Split", ops({"separator": "t", "toField": "f", "onSet": "replace"}), ["o"], ["Tex"]),
    ("Hierarchy", ops(PATH | {"toField": "f"}), ["a/b", ""], ["a/b", "", "a", "a/b"]),
    ("Hierarchy", ops(PATH), ["/"], {}),
    ("Hierarchy", ops(PATH | {"fromSeparator": "[/|]", "regex": True}), ["a/|b"], ["a", "a|b"]),
    ("Hierarchy", ops(PATH | {"toSeparator": ">"}), ["//a//b//"], [">a", ">a>b"]),
    ("Hierarchy", ops(PATH | {"keepEmptySegments": True}), ["//a"], ["/", "//a"]),
    (
        "Replace",
        ops(F | {"valueMatcher": "a", "toValue": 7, "toField": "g"}),
        ["a", "b"],
        {"f": ["a", "b"], "g": ["7", "b"]},
    ),
    ("Replace", ops(F | {"valueMatcher": "a", "discardUnchanged": True}), ["a", "b"], [""]),
    ("Replace", ops(F | {"valueMatcher": "a", "discardUnchanged": True}), ["b"], {}),
    ("Replace", ops(F | {"toValue": "x"}), ["b"], ["b"]),
    (
        "Replace",
        ops(F | {"valueMatcher": {"method": "csv", "pattern": "cat, cats"}, "toValue": "X"}),
        ["cats"],
        ["X"],
    ),
    (
        "Replace",
        ops(F | {"valueMatcher": regex(r"e\d", ignoreDiacritic=True, trim=True, **ALL)}),
        [" é1 é "],
        ["  é "],
    ),
    (
        "Replace",
        ops(F | {"valueMatcher": {"pattern": "x", "matchEmpty": True}, "toValue": "-"}),
        ["", " "],
        ["-", " "],
    ),
    ("Truncate", F | {"maxLength": 1, "toField": "f", "onSet": "prepend"}, ["ab"], ["a", "ab"]),
    ("TextBetween", ops(F | between('"', '"')), ['"a" b "c"'], ['"a" b "c"', "c", " b ", "a"]),
    ("TextBetween", ops(F | between("(", ")", onSet="replace")), ["(a(b)"], ["b", "a(b"]),
    ("TextBetween", ops(F | between("(", ")", onSet="replace")), ["a"], ["a"]),
    ("CountMatches", {"countMatcher": "t", "toField": "f", "onSet": "replace"}, ["o"], ["1"]),
    (
        "CountMatches",
        {"countMatcher": {"pattern": "t", "ignoreCase": True}, "toField": "f"},
        ["o"],
        ["o", "2"],
    ),
    (
        "UrlExtractor",
        F | {"toField": "f", "onSet": "replace"},
        ["(https://a.example/x), HTTP://B awww.no WWW.c.example.."],
        ["https://a.example/x)", "https://HTTP://B", "https://WWW.c.example"],
    ),
    ("DocumentLength", {"toField": "f", "onSet": "optional"}, ["o"], ["o"]),
    (
        "DateFormat",
        dates("yyyy-MM", "dd/MM/yyyy", "EPOCH", toFormat="yyyy-MM-dd"),
        [" 30/02/2021 ", "2021-02", "1/2/2021", "", "0"],
        ["2021-02-28", "1970-01-01"],
    ),
    (
        "DateFormat",
        dates("EEE, dd MMM yyyy hh:mm a z", toFormat="d MMMM, HH:mm XXX", toLocale="fr_CA"),
        ["Sun, 01 Aug 2021 03:05 PM GMT"],
        ["1 août, 15:05 Z"],
    ),
    ("DateFormat", dates("yyyy-MM-dd[ HH]"), ["1970-01-01", "1970-01-01 01"], ["0", "3600000"]),
    ("DateFormat", dates(toField="f", onSet="replace", fromField="x"), ["o"], {}),
]


@pytest.mark.parametrize(("name", "options", "before", "after"), OF_FIELDS, ids=str)
def test_fields_are_written(project, name, options, before, after):
    found = imported(project, name, options, "Text", f=before)
    assert own_fields(found) == (after if isinstance(after, dict) else {"f": after})


@pytest.mark.parametrize(
    ("name", "options", "gathered", "of_none"),
    [
        ("Split", lambda given: ops(given | {"separator": ","}), ["(a)", "b", "(c)"], None),
        ("Truncate", lambda given: given | {"maxLength": 2}, ["(a", "(c"], None),
        ("TextBetween", lambda given: ops(given | between("(", ")")), ["a", "c"], ["old"]),
        ("Replace", lambda given: ops(given | {"valueMatcher": "x"}), ["(c)"], ["old"]),
    ],
)
def test_several_fields_or_none_replace_one_target(project, name, options, gathered, of_none):
    given = options({"fieldMatcher": regex("[fg]"), "toField": "t", "onSet": "replace"})
    found = imported(project, name, given, f=["(a),b"], g=["(c)"], t=["old"])
    assert found.metadata["t"] == gathered
    assert imported(project, name, given, t=["old"]).metadata.get("t") == of_none


@pytest.mark.parametrize(
    ("options", "text", "values"),
    [
        (finding("a.b"), "a\nb", None),
        (finding("a.b", {"dotAll": True}), "a\nb", ["a\nb"]),
        (finding("é", {"ignoreCase": True}), "É", ["É"]),
        (finding("(?i)é", {"unicodeCase": True}), "É", ["É"]),
        (finding(r"e\d", {"ignoreDiacritic": True}), "é1", ["é1"]),
        (finding("^.", {"multiline": True}), "a\rb", ["a", "b"]),
        (finding("^.", {"multiline": True, "unixLines": True}), "a\rb", ["a"]),
        (finding("a.", {"literal": True}), "ab a.", ["a."]),
        (finding("a b # c", {"comments": True}), "ab", ["ab"]),
        (finding("é", {"canonEq": True}), "e\u0301", ["é"]),
        (finding(r"\w+", {"unicodeCharacterClass": True}), "né", ["né"]),
        (finding("^a$", {"trim": True}), " a ", ["a"]),
        (finding("x", {"matchEmpty": True}), "", [""]),
        (finding(".*"), "", None),
        (finding("(a)|b", valueGroup=1), "ab", ["a"]),
        (finding("a", valueGroup=3, fieldGroup=2), "a", ["a"]),
        (finding("(.)=(.)", fieldGroup=1, valueGroup=2, toField="g"), "f=1  =2 f=1", ["1", "1"]),
    ],
    ids=str,
)
def test_regex_extractors(project, options, text, values):
    assert own_fields(imported(project, "Regex", options, text)) == (
        {"f": values} if values else {}
    )


@pytest.mark.parametrize(
    ("name", "options", "before", "after"),
    [
        ("Replace", ops({"valueMatcher": "x", "discardUnchanged": True}), "a", ""),
        ("Replace", ops({"valueMatcher": "a", "toValue": "b", "toField": "f"}), "a", "b"),
        ("Substring", {"end": 2, "sourceCharset": "KOI8-R"}, "мир".encode("koi8-r"), "ми"),
        ("Charset", {"sourceCharset": "cp437"}, "né".encode("cp437"), "né"),
        ("Charset", {"targetCharset": "UTF-16BE"}, "né", "né"),
        ("Truncate", {"maxLength": 3000, "suffix": "~"}, "ab " * 2000, "ab " * 999 + "ab~"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_content_is_changed(project, name, options, before, after):
    found = imported(project, name, options, before)
    assert (own_fields(found), found.content) == ({}, after)


def test_recoded_content_has_other_bytes(project):
    recode = handler("CharsetTransformer", targetCharset="ISO-8859-1")
    handlers = [recode, handler("DocumentLengthTransformer", toField="n")]
    assert norconex(project, handlers, "né")["a.txt"].metadata["n"] == ["2"]


def test_a_name_in_another_case_overwrites(project):
    options = {"fieldMatcher": "F", "caseType": "lower", "applyTo": "FIELD"}
    assert own_fields(imported(project, "CharacterCase", options, F=["A"], f=["o"])) == {"f": ["A"]}


def test_the_present_and_a_uuid(project):
    handlers = [
        handler("UuidTransformer"),
        handler("UuidTransformer", toField="u", onSet="replace"),
        handler("CurrentDateTransformer"),
        handler("CurrentDateTransformer", toField="d", format="yyyy G", locale="de"),
    ]
    found = norconex(project, handlers, metadata={"u": ["o"]}, compare=False)["a.txt"].metadata
    assert [uuid.UUID(one).version for one in found["u"] + found["document.uuid"]] == [4, 4]
    assert int(found["document.importedDate"][0]) / 1000 == pytest.approx(time.time(), abs=600)
    assert found["d"][0].startswith(str(datetime.now(UTC).year))


def test_statistics_of_no_words_are_zeros(project):
    found = imported(project, "TextStatistics", {}, " \n").metadata
    assert found["document.stat.wordCount"] == ["0"]
    assert found["document.stat.averageWordCharacterCount"] == ["0.0"]


@pytest.mark.parametrize(
    ("options", "text", "title"),
    [
        ({}, " \n", None),
        ({}, "- a list\nFirst one. Second one.", "First one."),
        ({"detectHeading": True}, "(Heading.) Two.\nText here.", "Two."),
        ({"detectHeading": True, "detectHeadingMinLength": 2}, "(Hi)\nText here.", "(Hi)"),
        ({"detectHeading": True, "detectHeadingMaxLength": 11}, "(A long head)\nText.", "Text."),
        (
            {},
            "First. The ship's in. One ship has come. One ship has gone. One ship has sunk.",
            "The ship's in.",
        ),
        ({}, "First. A ship.\n\n- ship, ship", "First."),
        ({"titleMaxLength": -1}, "a" * 200, "a" * 200),
        (F, "Content.", "Field."),
        ({"fromField": "f"}, "Content.", "Field."),
    ],
    ids=lambda value: str(value)[:40],
)
def test_titles(project, options, text, title):
    found = imported(project, "TitleGenerator", options, text, f=["Field."])
    assert found.metadata.get("document.generatedTitle") == (title and [title])


def test_language(project):
    options = {"languages": ["de", "zh-TW"], "keepProbabilities": True, "fallbackLanguage": "xx"}
    found = imported(project, "Language", options | F, f=["Die Schiffe kehren heim."]).metadata
    assert found["document.language"] == found["document.language.1.tag"] == ["de"]
    assert 0.5 < float(found["document.language.1.probability"][0]) <= 1
    for text, language in (("漁船在天黑之前返回港口", "zh-TW"), ("12", "xx")):
        assert imported(project, "Language", options, text).metadata["document.language"] == [
            language
        ]


def test_a_command_gives_fields_by_patterns(project):
    patterns = [{"regex": {"pattern": "^(f)=(.)$"}, "fieldGroup": 1, "valueGroup": 2}]
    code = "import sys; print('f=e', file=sys.stderr); print('f=m', file=open(sys.argv[1], 'w'))"
    options = {"extractionPatterns": patterns, "onSet": "replace", "metadataOutputFormat": "text"}
    for file, value in (("${OUTPUT_META}", "m"), ("other", "e")):
        command = {"command": f'{sys.executable} -c "{code}" {file}'}
        found = imported(project, "External", options | command, "same", f=["o"])
        assert (own_fields(found), found.content) == ({"f": [value]}, "same")


@pytest.mark.parametrize(
    ("name", "options", "text", "cause"),
    [
        ("Hierarchy", ops(PATH), "a/" * 2000, "more than 1000 levels"),
        ("TextBetween", ops(F | between("(", ")")), "(" * 10_000 + ")", "the spans overlap"),
        ("Replace", ops(F | {"valueMatcher": regex("a"), "toValue": "$2"}), "a", "names no group"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_says_why(project, name, options, text, cause):
    found = imported(project, name, options, f=[text])
    assert (found.status, cause in found.reason) == ("error", True)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Substring", {"begin": 3, "end": 2}, "should not be below"),
        ("Truncate", {"maxLength": 5, "appendHash": True}, "no room"),
        ("Regex", {"patterns": [{"regex": "a", "toField": "f"}]}, "'regex' should be a map"),
        ("Regex", {"patterns": [{"regex": {"pattern": "a"}}]}, "'toField' or 'fieldGroup'"),
        ("Regex", finding("("), "not a valid Java regular expression"),
        ("Split", ops({"separator": ","}), "'toField' is required"),
        ("Copy", ops({"toField": " "}), "should name a field"),
        ("Copy", ops({"toField": "f", "onSet": "overwrite"}), "unknown onSet"),
        ("Delete", {"fieldMatcher": {"pattern": "a", "negate": True}}, "negateMatches"),
        ("DateFormat", dates("yyyy-bb"), "cannot be used"),
        ("Charset", {"targetCharset": "utf-9"}, "utf-9"),
        ("External", {"command": "cat 'a"}, "each quote closed"),
    ],
    ids=str,
)
def test_a_wrong_option_is_refused_at_its_line(project, name, options, message):
    said = refusal(norconex_config(project, [handler(f"{name}Transformer", **options)]))
    assert message in said
    assert "importer.json:" in said
