import pytest

FILLER = "Some other words stand here. "


def test_the_passage_with_the_most_words_is_shown(index):
    index.write({"a": f"holiday {FILLER * 900} The Holidays policy is short. {FILLER * 900}"})
    snippet = index.search("holiday policy")[0].snippet
    assert snippet[0] == snippet[-1] == "…"
    assert 170 < len(snippet) < 230
    assert set(snippet[1:-1].split()) <= {
        *FILLER.split(),
        "The",
        "Holidays",
        "policy",
        "is",
        "short.",
    }
    assert index.highlighted("holiday policy") == ["Holidays", "policy"]


def test_a_phrase_is_one_highlight_wherever_it_lies(index):
    for lead in range(1980, 2010, 3):
        index.write({"a": "x" * lead + f" sick leave, {FILLER * 20} sick"})
        assert index.highlighted('"sick leave"') == ["sick leave"]


def test_a_long_text_without_spaces_is_cut(index):
    index.write({"a": "天气很好" * 2000 + "假期" + "天气很好" * 2000})
    assert len(index.search("假期")[0].snippet) < 230
    assert index.highlighted("假期") == ["假期"]


def test_a_match_in_the_title_shows_the_start_of_the_text(index):
    index.write({"a": {"title": "Budget", "text": "It begins. " + FILLER * 20}})
    (hit,) = index.search("budget")
    assert hit.snippet.startswith("It begins.")
    assert hit.highlights == []


@pytest.mark.parametrize(
    ("fields", "snippet"),
    [
        ({"text": "Minutes", "author": "Ada"}, "author: Ada"),
        ({"title": "Ada"}, "Ada"),
        ({"text": ["one", "Ada"]}, "one Ada"),
        ({"text": "\x1b[2J\tAda\0\r\n"}, "[2J Ada"),
    ],
)
def test_the_snippet_comes_from_where_the_match_is(index, fields, snippet):
    index.write({"a": fields})
    assert index.search("ada")[0].snippet == snippet
    assert index.highlighted("ada") == ["Ada"]
