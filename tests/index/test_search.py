import pytest
from hypothesis import given
from hypothesis import strategies as st


def test_a_hit_describes_its_document(index):
    fields = {"title": "Leave\nrules", "path": "docs/a.pdf", "text": "Our holiday\n\npolicy."}
    index.write({"docs/a.pdf#1": fields})
    (hit,) = index.search("holiday")
    assert (hit.id, hit.record_id, hit.path) == ("docs/a.pdf#1", "docs/a.pdf", "docs/a.pdf")
    assert (hit.title, hit.snippet) == ("Leave rules", "Our holiday policy.")
    assert (hit.highlights, hit.score, hit.partial) == ([(4, 11)], 1, False)
    assert hit.fields == index.export()[0]


def test_title_outranks_file_name_which_outranks_text(index):
    plain = {"title": "one", "path": "docs/two.txt", "text": "three"}
    index.write(
        {
            "text": plain | {"text": "budget"},
            "name": plain | {"path": "docs/budget.txt"},
            "title": plain | {"title": "Budget"},
        }
    )
    hits = index.search("budget")
    assert [hit.id for hit in hits] == ["title", "name", "text"]
    assert hits[0].score > hits[1].score > hits[2].score > 0


def test_every_field_of_a_row_is_searched(index):
    row = {"id": "K7", "sku": 40512, "tags": ["oak", "table"], "maker": {"town": "Lund"}}
    index.write({"K7": row, "K8": {"sku": 1}})
    for query in ("k7", "40512", "oak", "lund table"):
        assert index.ids(query) == ["K7"]
    assert index.search("lund")[0].snippet == "sku: 40512 · tags: oak, table · maker: Lund"
    assert index.ids('"oak table"') == []


def test_bookkeeping_and_folders_are_not_searched(index):
    fields = {"path": "home/a.txt", "parent_id": "mother", "content_type": "text/plain"}
    index.write({"home/a.txt": fields | {"size": 99, "acl": ["staff"], "vector": [7.0]}})
    assert index.ids("home mother plain 99 staff 7 job files") == []
    assert index.ids("a.txt") == ["home/a.txt"]


def test_a_record_with_thousands_of_matches_does_not_crowd_out_others(index):
    index.write({f"big#{n}": "pear pear" for n in range(2500)} | {"big#best": "pear pear pear"})
    index.write({"small": "a pear among many other words"})
    assert index.ids("pear", limit=2) == ["big#best", "small"]
    assert len(set(index.ids("pear", limit=3000, per_record=False))) == 2502
    assert index.ids("pear", limit=0) == []


def test_records_of_two_sources_are_told_apart(index):
    index.write({"1#a": "pear"}, source="job/a")
    index.write({"1#b": "pear"}, source="job/b")
    assert index.ids("pear") == ["1#a", "1#b"]


def test_words_together_come_before_words_in_different_chunks(index):
    index.write(
        {
            "apart#1": "holiday holiday holiday",
            "apart#2": "the policy of the firm",
            "half": "holiday",
            "together": "a long text that has a holiday and also a policy in it",
        }
    )
    hits = index.search("holiday policy")
    assert [(hit.record_id, hit.partial) for hit in hits] == [("together", False), ("apart", False)]
    assert hits[0].score > hits[1].score
    assert index.ids("holiday policy", per_record=False) == ["together"]
    assert index.ids('holiday "the firm"') == ["apart#2"]


def test_some_of_the_words_will_do_only_when_nothing_has_all(index):
    index.write({"a": "red herring", "b": "red wine"})
    assert index.ids("red herring") == ["a"]
    index.delete("a")
    assert [(hit.id, hit.partial) for hit in index.search("red herring")] == [("b", True)]
    assert index.ids("blue herring") == []


def test_a_question_finds_its_answer(index):
    index.write(
        {
            "leave": "Staff get 25 holiday days.",
            "book#1": "How many do I get?",
            "book#2": "Days of rain.",
            "book#3": "A holiday.",
            "chat": "How do I? What is the use of it?",
        }
    )
    assert index.ids("How many days of holiday do I get?") == ["leave", "book#3"]
    assert index.ids("what is the holiday allowance")[:2] == ["book#3", "leave"]
    assert index.ids("what is the zeppelin") == []
    assert index.ids("what is the") == ["chat"]


@pytest.mark.parametrize("query", ['"sick leave"', "“sick leave”", "«Sick, leave»", "„sick leave“"])
def test_a_phrase_is_exact(index, query):
    index.write({"a": "on sick\nleave", "b": "leave sick", "c": "sick leaves"})
    assert index.ids(query) == ["a"]


def test_a_phrase_is_required(index):
    index.write({"a": "sick leave", "b": "pay"})
    assert [(hit.id, hit.partial) for hit in index.search('"sick leave" pay')] == [("a", True)]
    assert index.ids('"paid leave" pay') == []


@pytest.mark.parametrize(
    ("one", "many"), [("holiday", "holidays"), ("policy", "policies"), ("box", "boxes")]
)
def test_singular_and_plural_find_each_other_with_the_typed_form_first(index, one, many):
    index.write({f"one{n}": one for n in range(3)} | {"many": many})
    index.write({f"other{n}": "filler" for n in range(9)})
    assert index.ids(one) == ["one0", "one1", "one2", "many"]
    assert index.ids(many) == ["many", "one0", "one1", "one2"]


def test_news_is_not_a_plural(index):
    index.write({"a": "new"})
    assert index.ids("news") == []


def test_a_compound_is_not_found_by_half(index):
    index.write({"a": "part AB-12", "b": "12 of AB-13"})
    assert index.ids("ab-12") == ["a"]
    assert index.ids("AB-99") == []


def test_languages_named_with_signs_are_told_from_c(index):
    index.write({"c": "C C C", "cpp": "We use C++17.", "sharp": "We use C#."})
    assert (index.ids("C++"), index.highlighted("c++")) == (["cpp"], ["C++"])
    assert index.ids("c#") == ["sharp"]
    assert index.ids("c")[0] == "c"
    index.delete("cpp")
    assert index.search("C++")[0].partial


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("NOT", ["a"]),
        ("this AND that", ["a"]),
        ('this "that', ["a"]),
        ("NEAR(this that)", ["a"]),
        ("-this ^that*", ["a"]),
        ("this\0that", ["a"]),
        ("this \udcff", ["a"]),
        ('text:"" this', ["a"]),
        ('nowhere:"" near', ["a"]),
        ("*", []),
        ('""', []),
        ("", []),
    ],
)
def test_operators_are_plain_text(index, query, found):
    index.write({"a": "not this that and near"})
    assert index.ids(query) == found


def test_a_query_may_have_ten_thousand_words(index):
    text = " ".join(f"w{n}" for n in range(10_000))
    index.write({"all": text})
    assert index.ids(text) == index.ids(f'"{text}"') == ["all"]
    assert index.ids(text.replace("w", "x") + " w5") == ["all"]


def test_no_query_raises(index):
    index.write({"a#1": {"text": "a b 東京 C++", "title": "b", "b": "a"}, "a#2": "c"})
    pieces = st.sampled_from([*'abc "“:*+#()-。東京\0\ud800', "title:", "b:", " OR ", "cats"])

    @given(st.lists(pieces | st.text(max_size=3)).map("".join), st.booleans())
    def check(query, as_filter):
        hits = index.search(query, filters=[("b", query)] * as_filter)
        assert [hit.record_id for hit in hits] in ([], ["a"])

    check()


def test_five_keywords_may_lie_in_five_chunks_under_a_filter(index):
    words = ["ants", "bees", "cows", "dogs", "eels"]
    index.write({f"a#{word}": {"text": word, "team": "hr"} for word in words})
    (hit,) = index.search(" ".join(words) + " team:hr")
    assert (hit.record_id, hit.partial) == ("a", False)
