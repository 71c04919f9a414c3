"""How the elements that jsoup knows behave in text and in layout."""

from typing import NamedTuple


class Traits(NamedTuple):
    is_known: bool = False
    is_block: bool = False
    is_void: bool = False
    is_one_line: bool = False
    """A block whose inline content is not moved to a line of its own."""
    keeps_space: bool = False
    holds_data: bool = False
    """Its content is neither text nor escaped."""
    parts_words: bool = False


UNKNOWN = Traits()

_HTML = {
    "is_block": """address applet article aside blockquote body caption center col colgroup dd
        details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3
        h4 h5 h6 head header hgroup hr html li link listing main marquee menu meta nav noframes
        noscript ol p plaintext pre script search section style table tbody td template tfoot th
        thead title tr ul""",
    "is_known": """a abbr acronym b bdi bdo big cite code data datalist del dfn em font i ins kbd
        label legend map mark nobr optgroup q rb rp rt rtc ruby s samp slot small span strike
        strong sub summary sup time tt u var""",
    "is_void": """area base basefont bgsound br col embed frame hr img input keygen link meta param
        source track wbr""",
    "is_one_line": "address h1 h2 h3 h4 h5 h6 li p pre script style td th title",
    "keeps_space": "plaintext pre script textarea title",
    "holds_data": "iframe noembed noframes script style xmp",
    "parts_words": """audio button canvas embed iframe img input meter object option output picture
        progress select textarea video""",
}
_SVG = {"is_block": "femerge femergenode svg", "is_known": "text", "holds_data": "script"}
_MATH = {"is_block": "math", "is_known": "mi mn mo msup mtext"}


def _by_name(listed: dict[str, str]) -> dict[str, Traits]:
    found: dict[str, Traits] = {}
    for trait, names in listed.items():
        for name in names.split():
            found[name] = found.get(name, Traits(is_known=True))._replace(**{trait: True})
    return found


TRAITS = {"html": _by_name(_HTML), "svg": _by_name(_SVG), "math": _by_name(_MATH)}
"""By vocabulary and name. Of XML nothing is known."""
