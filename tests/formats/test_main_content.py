"""What is left of a page without its navigation."""

import pytest

from docweir.formats.html import html_text, load_page
from docweir.formats.main_content import main_content

HEAD = '<html lang="en"><head><title>Lamps</title><meta name="author" content="Ann"></head>'
PROSE = "The lamp is switched on at its foot, and grows brighter while the button is held down. "
CONTENT = f"""<h1>Desk lamp</h1><p>{PROSE * 4}See <a href="/bulbs">bulbs</a>.</p>
<h2>Data</h2><table><tr><th>Watts</th><td>9</td></tr></table>
<ul><li><a href="/arm">Arm</a></li><li>Foot</li></ul><pre>lamp --on
  --dim 3</pre><p>Clean the shade with a dry cloth, and never while the lamp is plugged in.</p>
<h2>Care</h2><p>None.</p>"""
MENU = '<ul><li><a href="/">Home</a></li><li><a href="/shop">Shop</a></li></ul>'
LAYOUTS = {
    "main": f"<div>Sale!</div><main><nav>{MENU}</nav>{CONTENT}</main><div>Imprint</div>",
    "role": f'<main hidden>Old</main><div><div>{MENU}</div><div role="main">{CONTENT}</div></div>',
    "landmarks": f"<header>Acme</header>{CONTENT}<aside>Offers</aside><footer>Imprint</footer>",
    "divs": f'<div>{MENU}</div><div>{CONTENT}</div><div class="site-footer">Imprint</div>',
    "form": f"<form><div>{MENU}</div><div>{CONTENT}</div><div>{MENU}</div></form>",
    "table": f"<table><tr><td>{MENU}</td><td>{CONTENT}</td></tr></table>",
}


def cut(html):
    return main_content(html, "https://a.example/lamp")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_content_stays_as_it_is_and_the_rest_goes(layout):
    html = cut(f"{HEAD}<body>{LAYOUTS[layout]}</body></html>")
    assert html_text(html) == html_text(CONTENT)
    assert html.startswith(HEAD)
    assert len(load_page(html).css("h1, h2, th, li, pre")) == 7


def test_the_header_and_notes_of_an_article_stay():
    article = "<article><header>By Ann</header><p>Text</p><aside>Note</aside></article>"
    assert html_text(cut(f"<main>{article}</main>")) == "By Ann\n\nText\n\nNote"


def test_a_title_and_meta_tags_that_slipped_into_the_body_stay():
    page = load_page(cut('<div>x<title>T</title><meta name="a" content="b"></div><main>y</main>'))
    assert page.head.html == '<head><title>T</title><meta name="a" content="b"></head>'


@pytest.mark.parametrize(
    "html",
    [
        "",
        "Hello",
        MENU,
        f"<nav>{MENU}<p>The tag above is never closed.",
        "<main></main><p>Beside it</p>",
        '<frameset><frame src="a.html"></frameset>',
        f"{PROSE * 3}<a href='/a'>And a link</a>",
        pytest.param("<div>" * 5000 + PROSE, id="deep"),
    ],
)
def test_a_page_with_no_clear_content_loses_nothing(html):
    assert html_text(cut(html)) == html_text(html)


def test_an_index_keeps_its_links():
    links = "".join(f'<p><a href="/{n}">The lamp of the model number {n}</a></p>' for n in range(4))
    intro = "<h1>All the lamps that we have ever made</h1>"
    html = f"{intro}<dl>{'<dt>Desk</dt><dd><a href=/a>A lamp for a small desk</a></dd>' * 40}</dl>"
    assert "A lamp for a small desk" in html_text(cut(html + links))
