import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docweir.index import folding


@pytest.mark.parametrize(
    ("text", "query", "shown"),
    [
        ("Un CAFÉ noir", "cafe", "CAFÉ"),
        ("un cafe noir", "Café", "cafe"),
        ("un cafe\u0301 noir", "café", "cafe\u0301"),
        ("l’été", "ete", "été"),
        ("die Straße dort", "STRASSE", "Straße"),
        ("Łódź, Ærø", "aero", "Ærø"),
        ("İSTANBUL", "ıstanbul", "İSTANBUL"),
        ("Tiếng Việt", "viet", "Việt"),
        ("ΟΔΟΣ Αθηνάς", "οδός", "ΟΔΟΣ"),
        ("Новая ЁЛКА", "елка", "ЁЛКА"),
        ("ＡＢＣ１２３", "abc123", "ＡＢＣ１２３"),
        ("an eﬃcient way", "efficient", "eﬃcient"),
        ("hy\u00adphen", "hyphen", "hy\u00adphen"),
        ("Acme™ tools", "acme", "Acme"),
        ("a claim¹ here", "claim", "claim"),
        ("pure H₂O", "h2o", "H₂O"),
        ("snake_case", "case", "case"),
        ("هذا كِتَابٌ جديد", "كتاب", "كِتَابٌ"),
        ("\ufedb\ufe98\ufe8e\ufe8f", "كتاب", "\ufedb\ufe98\ufe8e\ufe8f"),
        ("أحمد ٢٠٢٤", "2024", "٢٠٢٤"),
        ("שָׁלוֹם עולם", "שלום", "שָׁלוֹם"),
        ("यह हिन्दी किताब है।", "किताब", "किताब"),
        ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด", "ข้าวผัด"),
        ("公司的假期政策如下", "假期", "假期"),
        ("我家有一只猫。", "猫", "猫"),
        ("我们用Python写代码", "python", "Python"),
        ("我们用Python写代码", "用python写", "用Python写"),
        ("東京タワーに行きました", "タワー", "タワー"),
        ("新しいｶﾞｲﾄﾞです", "ガイド", "ｶﾞｲﾄﾞ"),
        ("나는 학교에서 공부한다", "학교", "학교"),
        (unicodedata.normalize("NFD", "학교에서"), "학교", unicodedata.normalize("NFD", "학교")),
        ("launch🚀now", "🚀", "🚀"),
        ("fine 👍🏽", "👍", "👍🏽"),
        ("I ❤\ufe0f it", "❤", "❤\ufe0f"),
    ],
)
def test_a_word_is_found_and_shown_as_it_was_written(index, text, query, shown):
    index.write({"a": text, "b": "something else"})
    assert [(hit.id, hit.snippet, hit.partial) for hit in index.search(query)] == [
        ("a", text, False)
    ]
    assert index.highlighted(query) == [shown]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("कुल", "कल"),
        ("カード", "カート"),
        ("한국", "하"),
        ("京の東", "東京"),
        ("我在北京。都很好", "京都"),
        ("ข้าว", "ขาว"),
    ],
)
def test_other_words_stay_apart(index, text, query):
    index.write({"a": text})
    assert index.ids(query) == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("假期的政策如下", "假期政策是什么？"),
        ("休暇は二十日です", "休暇はどのくらいですか"),
        ("학교 안내", "학교에서"),
    ],
)
def test_a_sentence_without_spaces_is_taken_apart_if_need_be(index, text, query):
    index.write({"a": text, "b": "今日はどうですか 天气很好 날씨"})
    assert [(hit.id, hit.partial) for hit in index.search(query)] == [("a", True)]


TRICKY = st.sampled_from([*"aC+#ßǆ東か\u3099ᄒ\u1161ｶﾞ\u0301\u200d™½ก\u0e49。\0"])
WORDS = st.lists(TRICKY | st.characters(), min_size=1, max_size=6).map("".join)


def test_any_word_of_a_text_finds_it(index):
    @given(st.lists(WORDS, min_size=1, max_size=5))
    def check(words):
        index.write({"a": " ".join(words)})
        for word in words:
            if set(folding.tokens(word)) - {folding.BREAK}:
                (hit,) = index.search(word)
                assert hit.highlights

    check()
