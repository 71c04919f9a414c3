"""XML and XPath as Java has them when it is not told to heed namespaces."""

import re
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

from docweir.core.errors import ConfigError, DocumentError
from docweir.formats.xml_tree import MAX_TAGS
from docweir.formats.xpath import as_written, compiled_xpath, node_text

MAX_DEPTH = 2000

_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
# Java compares the prefix too in a path of one step that searches the tree and asks no position.
_TREE_SEARCH = re.compile(
    r"""((?:^|\|)[\s(]*+(?:\.?//|/?descendant::))([^\W\d][\w.-]*+)
    (?=\s*+(?:\[(?!\s*+(?:\d|last\(|position\())[^\]]*+\]\s*+)*+(?:[|)]|$))""",
    re.VERBOSE,
)


def text_finder(expression: str) -> Callable[[Any], list[str]]:
    """A function of a `plain_tree`. A name finds nodes whatever their prefix."""
    from lxml import etree

    compiled_xpath(expression, _test_for)  # so that a fault is shown as it is written
    exact = _TREE_SEARCH.sub(lambda found: found[1] + as_written(found[2]), expression)
    find = compiled_xpath(exact, _test_for)
    if not isinstance(find(etree.Element("trial")), list):
        raise ConfigError(f"'{expression}' should select nodes, not compute a value.")

    def texts(root: Any) -> list[str]:
        try:
            return list(map(node_text, find(root)))
        except etree.XPathError as error:
            raise DocumentError(f"'{expression}' failed: {error}") from error

    return texts


def prefixed_names(expression: str) -> list[str]:
    """Those in a valid XPath. They find nothing."""
    names: list[str] = []

    def noting(name: str) -> str:
        names.append(name)
        return "*"

    compiled_xpath(expression, noting)
    return [name for name in names if ":" in name]


def _test_for(name: str) -> str:
    return "*[false()]" if ":" in name else f"*[local-name()='{name}']"


def plain_tree(markup: str) -> Any:
    """The root element. A prefix needs no declaration, and nothing is loaded from outside."""
    from lxml import etree

    if markup.count("<") > MAX_TAGS:
        raise DocumentError(f"too large: the XML has more than {MAX_TAGS:,} tags")
    builder, parser, depth = etree.TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise DocumentError("too large: the XML's elements nest too deeply")
        prefixes: dict[str, str] = {}
        kept = {
            _qualified(name, prefixes): attributes[name]
            for name in sorted(attributes)
            if name.partition(":")[0] != "xmlns"
        }
        builder.start(_qualified(tag, prefixes), kept, prefixes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_qualified(tag, {}))

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.CommentHandler = lambda text: depth and builder.comment(text)
    parser.ProcessingInstructionHandler = lambda target, text: depth and builder.pi(target, text)
    try:
        parser.Parse(markup, True)
    except (expat.ExpatError, ValueError) as error:
        raise DocumentError(f"corrupt XML: {error}") from error
    return builder.close()


def _qualified(name: str, prefixes: dict[str, str]) -> str:
    """lxml keeps a prefix only with a namespace, so each gets one of its own."""
    prefix, colon, local = name.partition(":")
    if not colon:
        return name
    if prefix == "xml":
        return f"{{{_XML_NAMESPACE}}}{local}"
    prefixes[prefix] = f"urn:prefix:{prefix.encode().hex()}"
    return f"{{{prefixes[prefix]}}}{local}"
