"""The contract suite for the parser `external`."""

from built_in import Parsers


class TestExternal(Parsers):
    name, options = "external", {"command": ["cat"]}

    def make_file(self, text):
        return text.encode()
