import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docweir.core.charset import codec_named, decode, decode_stream, looks_like_text

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
UNICODE_TEXTS = [
    "café",
    "id,name\n1,Zoë 🙂\n",
    "Утром шёл дождь, а вечером выглянуло солнце.",
    "今日は雨が降っています。明日は晴れるでしょう。\n一番近い駅はどこですか。\n",
]
LEGACY_TEXTS = [
    *[
        ("cp1252", text)
        for text in (
            *("café", "à", "naïve résumé", "Straße", "£5 or €6", "Ærø Åse", "können äöüß"),
            *("“quoted” – it’s", "20°C ±2, 4 m²", "¿Qué año?", "Zoë, Søren, João, Müller"),
        )
    ],
    ("cp1250", "id,city\n1,Łódź\n2,Kraków\n3,Gdańsk"),
    ("cp1250", "Včera večer jsme šli přes řeku do města a potkali přítele."),
    ("cp1251", "id,name\n1,Иван"),
    ("koi8-r", "Привет мир"),
    ("cp1253", "Καλημέρα κόσμε"),
    ("cp1254", "İstanbul'da güzel bir gün, ışık"),
    ("cp1255", "שלום עולם"),
    ("cp932", "こんにちは世界"),
    ("iso2022_jp", "こんにちは世界"),
    ("gbk", "北京市朝阳区"),
    ("big5", "台北市中正區"),
    ("cp949", "안녕하세요"),
    ("mac-roman", "café crème brûlée Müller"),
]


class Pipe:
    """A stream that cannot seek, and gives little at a time."""

    def __init__(self, data, most):
        self.inner, self.most = io.BytesIO(data), most

    def read(self, size):
        return self.inner.read(min(size, self.most))


def streamed(data, encoding=None, most=50_000):
    return "".join(decode_stream(Pipe(data, most), encoding))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [*LEGACY_TEXTS, *((e, t) for e in ["utf-8", "utf-8-sig", *WIDE] for t in UNICODE_TEXTS)],
)
def test_text_is_read_without_being_told_its_encoding(encoding, text):
    data = text.encode(encoding)
    assert decode(data) == text
    assert streamed(data, most=1) == text
    assert looks_like_text(data)


@pytest.mark.parametrize(
    "declared",
    ["utf-88", "utf-8", "ascii", "utf-16", "base64", "idna", "undefined", "\0", "", "shift_jis"],
)
def test_a_declared_charset_that_cannot_be_right_is_ignored(declared):
    assert decode("café".encode("cp1252"), declared) == "café"


def test_a_declared_charset_settles_what_detection_cannot():
    assert decode("й".encode("cp1251"), "Windows-1251") == "й"


def test_utf8_outranks_the_declared_charset():
    assert decode("café".encode(), "iso-8859-1") == "café"


@pytest.mark.parametrize(
    ("label", "codec"),
    [("ISO-8859-1", "cp1252"), ('"x-sjis"', "cp932"), ("windows-950", "cp950"), ("rot13", None)],
)
def test_labels_name_the_codec_that_programs_really_use(label, codec):
    assert codec_named(label) == codec


def test_a_stray_byte_does_not_spoil_utf8():
    assert decode("Zoë in 東京 ".encode() + b"caf\xe9") == "Zoë in 東京 café"


@pytest.mark.parametrize("text", ["café\0", "one\0two three", "a note\n" + "\0" * 500])
def test_stray_nuls_do_not_make_text_wide_or_binary(text):
    assert decode(text.encode()) == text
    assert looks_like_text(text.encode())


@pytest.mark.parametrize(
    "data",
    [random.Random(1).randbytes(4096), bytes(range(256)), bytes(100), b"\0\1" * 50, b"\0\1\2\3"],
    ids=["random", "every byte", "zeros", "pairs", "short"],
)
def test_binary_data_is_not_text(data):
    assert not looks_like_text(data)


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [
        ("utf-8", "東京"),
        ("cp1252", "café"),
        ("cp1251", "Москва, улица Мира"),
        ("cp932", "こんにちは"),
    ],
)
@pytest.mark.parametrize("offset", [(1 << 21) - 1, 3_000_000])
def test_the_first_special_letter_may_come_after_megabytes(encoding, ending, offset):
    text = ("plain words\n" * 300_000)[: offset - 1] + "\n" + ending
    assert streamed(text.encode(encoding))[offset:] == ending
    assert decode(text.encode(encoding))[offset:] == ending


def test_an_early_stray_byte_does_not_spoil_a_long_utf8_stream():
    data = b"caf\xe9\n" + b"plain\n" * 200_000 + "Zoë in 東京".encode()
    text = streamed(data)
    assert (text[:4], text[-9:]) == ("café", "Zoë in 東京")


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "utf-16"])
def test_characters_survive_the_bounds_between_blocks(encoding):
    text = "a" + "今日は雨が降っています。" * 40_000
    same = streamed(text.encode(encoding)) == text
    assert same


def test_a_stated_encoding_is_obeyed_unless_there_is_a_mark():
    assert streamed(b"caf\xe9", "cp1251") == "cafй"
    assert streamed("café".encode("utf-16"), "cp1251") == "café"


@given(
    st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"\0\0\xfe\xff", b"\x1b$B"]),
    st.binary(max_size=60),
    st.none() | st.text(max_size=8),
)
def test_any_bytes_give_text_that_can_be_stored(start, data, declared):
    for text in (decode(start + data, declared), streamed(start + data)):
        assert text.encode().decode() == text


def test_the_public_text_files_are_read_and_told_from_the_binary_ones(shared):
    corpus = shared / "corpus"
    binary = (".doc", ".docx", ".xls", ".xlsx", ".ppt", ".png", ".jpg", ".tif", ".zip", ".tgz")
    for line in (corpus / "manifest.jsonl").read_text("utf-8").splitlines():
        entry = json.loads(line)
        data = (corpus / entry["file"]).read_bytes()
        if entry["file"].endswith((".txt", ".csv", ".tsv", ".md")):
            text = " ".join(decode(data).split())
            assert [phrase for phrase in entry["contains"] if phrase not in text] == []
            assert streamed(data) == decode(data)
        if entry["file"].endswith((".txt", ".csv", ".md", ".html", ".xml", ".eml", *binary)):
            assert looks_like_text(data) != entry["file"].endswith(binary), entry["file"]
