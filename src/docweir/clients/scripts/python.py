"""Python scripts, which run in this process."""

import ast
from traceback import walk_tb
from typing import Any

from docweir.core.errors import ConfigError, DocumentError, TransientError, describe

_FILE = "<script>"


class PythonScript:
    def __init__(self, source: str) -> None:
        try:
            tree = ast.parse(source, _FILE)
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            self._statements = compile(tree, _FILE, "exec", dont_inherit=True)
            value = (
                last.value if isinstance(last, ast.Expr) else ast.parse("None", mode="eval").body
            )
            self._value = compile(ast.Expression(value), _FILE, "eval", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            line, cause = getattr(error, "lineno", 1), getattr(error, "msg", error)
            raise ConfigError(f"line {line} of the script is not valid Python: {cause}.") from None

    def run(self, variables: dict[str, Any]) -> Any:
        """The value of the last statement, if that is an expression."""
        try:
            exec(self._statements, variables)
            return eval(self._value, variables)
        except TransientError:
            raise
        except (Exception, SystemExit) as error:
            steps = walk_tb(error.__traceback__)
            lines = [line for frame, line in steps if frame.f_code.co_filename == _FILE]
            raise DocumentError(f"line {lines[-1]} of the script: {describe(error)}") from error
