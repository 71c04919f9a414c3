from datetime import date

import pytest


@pytest.fixture
def shop(index):
    index.write(
        {
            "b": {
                "title": "Oak table",
                "path": "shop/north/b.csv",
                "City": "São Paulo",
                "tags": ["new", "wood"],
                "stock": 3,
                "price": 9.5,
                "sale": True,
                "since": date(2024, 5, 1),
                "maker": {"name": "Lund"},
            },
            "a": {
                "title": "Pine table",
                "path": "shop/south/a.csv",
                "City": "Paulo",
                "tags": "wood",
                "text": "note: oak look, see http://x",
                "sale": False,
            },
        }
    )
    return index


@pytest.mark.parametrize(
    ("field", "value", "found"),
    [
        ("City", "SAO PAULO", ["b"]),
        ("city", "paulo", ["a"]),
        ("City", "*paulo", ["a", "b"]),
        ("tags", "wood", ["a", "b"]),
        ("tags", "new", ["b"]),
        ("tags", "woo", []),
        ("tags", "woo*ood", []),
        ("stock", "3", ["b"]),
        ("stock", "*", ["b"]),
        ("price", "9.5", ["b"]),
        ("sale", "False", ["a"]),
        ("since", "2024-05-01", ["b"]),
        ("maker.name", "lund", ["b"]),
        ("path", "*/south/*.csv", ["a"]),
        ("path", "*/A.csv", ["a"]),
        ("path", "a.csv", []),
        ("id", "b", ["b"]),
        ("absent", "x", []),
    ],
)
def test_a_filter_lists_or_narrows(shop, field, value, found):
    assert shop.ids("", filters=[(field, value)]) == found
    assert sorted(shop.ids("table", filters=[(field, value)])) == found
    if field != "absent":
        assert shop.ids(f'{field}:"{value}"') == found


def test_all_filters_have_to_hold(shop):
    assert shop.ids("table tags:wood", filters=[("tags", "new")]) == ["b"]
    assert shop.ids("pine tags:new") == []


def test_typed_title_and_text_look_for_words(shop):
    assert shop.ids("title:oak") == ["b"]
    assert shop.ids("text:oak") == ["a"]
    assert shop.ids("", filters=[("title", "oak")]) == []


@pytest.mark.parametrize("query", ["http://x", "note:", "note:oak", 'note:"oak look"'])
def test_a_colon_after_no_field_is_plain_text(shop, query):
    assert shop.ids(query) == ["a"]


def test_a_field_is_forgotten_with_its_last_document(index):
    index.write({"a": {"note": "x"}, "b": "note:x"})
    assert index.ids("note:x") == ["a"]
    index.delete("a")
    assert index.ids("note:x") == ["b"]


def test_a_filter_picks_among_the_chunks_of_a_record(index):
    index.write({"a#1": {"text": "pear pear", "page": 1}, "a#2": {"text": "a pear", "page": 2}})
    assert index.ids("pear page:2") == ["a#2"]


def test_names_and_values_stay_text(index):
    name, value = "a\0'\"$.[b", "%_\0'\" OR [x]"
    index.write({"odd": {name: value}, "plain": {name: "or x"}})
    assert index.ids("", filters=[(name, value)]) == ["odd"]


def test_a_filter_reaches_the_worst_of_many_matches(index):
    index.write({f"{n}": {"text": "pear pear", "path": f"in/{n}"} for n in range(1200)})
    index.write({"last": {"text": "one pear of many", "path": "out/1"}})
    assert index.ids("pear path:out/*") == ["last"]
