"""XPath 1.0 over lxml, starting at the document, with names that need no namespace."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from docweir.core.errors import ConfigError, unknown

_NAME = r"[^\W\d][\w.-]*+"
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<name>\*|{_NAME}(?::(?:\*|{_NAME}))?)(?=\s*+(?P<next>\(|::)?)
        |"[^"]*+"|'[^']*+'|\d++\.?\d*+|\.\d++|\.\.|::|//|[!<>]=|\S)""",
    re.VERBOSE,
)
_WITHIN_A_PATH = {"/", "//", "::", "@"}
_BEFORE_AN_OPERAND = {
    *_WITHIN_A_PATH,
    *["(", "[", ",", "|", "+", "-", "=", "!=", "<", "<=", ">", ">="],
}
_NODE_TESTS = {"comment", "node", "processing-instruction", "text"}
_FUNCTIONS = """boolean ceiling concat contains count false floor id lang last local-name name
    namespace-uri normalize-space not number position round starts-with string string-length
    substring substring-after substring-before sum translate true"""


def as_written(name: str) -> str:
    """A test for the nodes that have this name, with this prefix, in the file."""
    if name.endswith(":*"):
        return f"*[starts-with(name(), '{name[:-1]}')]"
    return f"*[name()='{name}']"


def compiled_xpath(
    expression: str, test_for: Callable[[str], str], namespaces: Mapping[str, str] | None = None
) -> Callable[[Any], Any]:
    """A function of a root element. `test_for` gives the test that takes the place of a name."""
    from lxml import etree

    try:
        found = etree.XPath(
            " ".join(_tokens(expression, test_for)),
            namespaces=dict(namespaces or {}),
            regexp=False,
            smart_strings=False,
        )
        found(etree.Element("trial"))
    except (etree.XPathError, TypeError, ValueError) as error:
        cause = str(error).rstrip(".")
        raise ConfigError(f"'{expression}' is not valid XPath 1.0: {cause}.") from None
    return lambda root: found(root)


def _tokens(expression: str, test_for: Callable[[str], str]) -> Iterator[str]:
    previous, open_predicates, expects_operand = "", 0, True
    for found in _TOKEN.finditer(expression.rstrip()):
        token = found[0].lstrip()
        # `div` and `*` are operators after an operand, and names before one.
        is_name: bool = bool(found["name"]) and expects_operand
        is_call = is_name and found["next"] == "(" and token not in _NODE_TESTS
        # libxml2 would notice these only in a document that gets so far.
        if is_call and token not in _FUNCTIONS.split():
            raise ValueError(unknown("function", token, _FUNCTIONS.split()))
        if token == "$":
            raise ValueError("there are no variables")
        is_step = (is_name and not is_call) or token in ("@", ".", "..")
        if is_step and not open_predicates and previous not in _WITHIN_A_PATH:
            yield "/"  # lxml would start at the root element
        yield test_for(token) if is_name and not found["next"] and token != "*" else token
        open_predicates += (token == "[") - (token == "]")
        expects_operand = not is_name if found["name"] else token in _BEFORE_AN_OPERAND
        previous = token


def node_text(node: Any) -> str:
    """XPath's string value of a node that lxml has found."""
    if isinstance(node, str):
        return node
    if isinstance(node, tuple):  # a namespace's prefix and URI
        return str(node[1])
    return str(node.xpath("string()") if isinstance(node.tag, str) else node.text or "")
