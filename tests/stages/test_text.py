"""The stages that change text, or find things in it."""

import pytest

from docweir import Document, Pipeline
from staging import after, refusal


def on_x(name, options, value):
    return after(f"{name}: {{field: x, {options}}}", {"x": value})


@pytest.mark.parametrize(
    ("name", "options", "before", "value"),
    [
        ("replace", "pattern: a, first: true, ignore_case: true", ["Aa", 7], ["a", 7]),
        ("replace", r"pattern: ., replacement: '\1', literal: true", "a.", r"a\1"),
        ("strip", "after: '[', before: ']'", "a[b]c[d]e[f", "a[]c[]e[f"),
        ("strip", "after: '--', inclusive: true", "a--b--c", "a"),
        ("strip", "before: 're: ', ignore_case: true", "Fw: RE: a re: b", "RE: a re: b"),
        ("strip", "after: 'x*', before: 'y*', literal: false", "ab", "ab"),
        ("trim", "", "\u00a0a\u2003", "a"),
        ("trim", "characters: '/'", "/a/b/", "a/b"),
        ("change_case", "case: upper", "straße", "STRASSE"),
        ("change_case", "case: lower", ["Ä", None], ["ä", None]),
        ("change_case", "case: sentence", '"ONE." x. (TWO) 3.5 A', '"One." x. (Two) 3.5 a'),
        ("truncate", "max_length: 3", ["abc", "😀bcd"], ["abc", "😀bc"]),
        ("truncate", "max_length: 5, at: word", ["ab cd ef", "abcdefg"], ["ab cd", "abcde"]),
        ("truncate", "max_length: 20, at: sentence", "Go now. Dr. Lund waits here.", "Go now."),
        ("truncate", "max_length: 9, at: sentence", "One long sentence.", "One long"),
        ("fold_accents", "", ["Ἀθῆναι œuf", "й 한 が"], ["Αθηναι oeuf", "й 한 が"]),
    ],
    ids=str,
)
def test_a_text_is_changed(name, options, before, value):
    assert on_x(name, options, before) == {"x": value}


@pytest.mark.parametrize(
    ("name", "options", "text", "found"),
    [
        ("extract", r"pattern: 'n(\d)', ignore_case: true", ["N1 n2", "n3"], ["1", "2", "3"]),
        ("extract", "pattern: 'a*', first: true", "baab", "aa"),
        ("extract", "pattern: z", "a", None),
        ("extract_between", "after: '*', before: '*'", "*a* b *c* **", ["a", "c"]),
        ("extract_between", "after: <, before: '>', inclusive: true", "a<b>", ["<b>"]),
        ("extract_between", "before: ':'", "a:b:c", ["a"]),
        ("guess_title", "max_length: 12", "12\nA short one. And more.", "A short one."),
        ("guess_title", "max_length: 8", "A longer line", "A…"),
        ("guess_title", "", "12", None),
        ("detect_language", "", "Die Schiffe kehren vor der Nacht in den Hafen zurück.", "de"),
        ("detect_language", "default: und", "12 34", "und"),
        ("detect_language", "languages: [de, nl], min_confidence: 1", "in", None),
        ("detect_language", "languages: [de, en], max_length: 9", "the ships und die See", "en"),
    ],
    ids=str,
)
def test_something_is_found(name, options, text, found):
    assert on_x(name, f"into: y, {options}", text).get("y") == found


def test_a_title_is_kept_unless_it_is_blank():
    titles = [after("guess_title: {}", {"text": "New", "title": t})["title"] for t in ("Old", " ")]
    assert titles == ["Old", "New"]


def test_the_confidence_of_a_language():
    found = on_x("detect_language", "confidence_field: c", "The ships come home before the night.")
    assert (found["language"], 0.5 <= found["c"] <= 1) == ("en", True)


def test_several_texts_are_measured_together():
    found = on_x("measure_text", "prefix: n_", ["One - two.\n \nThree", "Four."])
    assert [found[f"n_{name}"] for name in ("words", "sentences", "paragraphs")] == [4, 3, 3]


def test_the_body_of_a_file_is_changed_before_it_is_parsed():
    stages = [{"strip": {"after": "<nav>", "before": "</nav>"}}, "parse"]
    page = Document("a.html", blob="<nav>Menu</nav><p>Thé</p>".encode("latin-1"))
    assert Pipeline(stages).process(page).documents[0]["text"] == "Thé"


def test_several_fields_go_into_one_list():
    fields = {"a": " x", "b": ["y ", 1], "m": {"c": " z"}}
    assert after("trim: {field: [a, b, m.c, none], into: all}", fields)["all"] == ["x", "y", 1, "z"]


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (r"replace: {pattern: a, replacement: '\2'}", "'replacement' is not valid"),
        ("replace: {pattern: '('}", "not a valid regular expression"),
        ("extract: {pattern: a}", "give `into`"),
        ("strip: {}", "give a marker"),
        ("truncate: {max_length: 1, suffix: ...}", "should be shorter"),
    ],
)
def test_a_wrong_option_is_refused(stage, message):
    assert message in refusal(stage)
