"""JavaScript, run by QuickJS, which has no files, network or processes."""

import json
import re
from typing import Any

from docweir.core.errors import DocumentError, DocweirError
from docweir.core.extras import require
from docweir.core.options import size_text
from docweir.core.values import to_json

_LINE = re.compile(r"<input>:(\d+)")
# What a script declares stays within its run, or with `keeps_globals` lasts from run to run.
_EVALUATE = {
    False: "new Function('$variables', `with ($variables) return eval(${JSON.stringify(source)})`)",
    True: "variables => { Object.assign(globalThis, variables); return (0, eval)(source) }",
}


class JavaScript:
    def __init__(
        self, source: str, harness: str, seconds: float, memory: int, *, keeps_globals: bool = False
    ) -> None:
        self._library = require("quickjs", "javascript")
        self._seconds, self._memory = seconds, memory
        self._program = (
            f"(source => {{ const evaluate = {_EVALUATE[keeps_globals]}, harness = {harness};"
            " return state => JSON.stringify(harness(JSON.parse(state), evaluate)) })"
            f"({json.dumps(source)})"
        )
        try:
            # Behind the `throw`, the script is read and not run.
            self._library.Context().eval(f"throw 'sound'; {source}")
        except self._library.JSException as error:
            if not str(error).startswith("sound"):
                raise DocweirError(self._told(error)) from None
        self._open()

    def _open(self) -> None:
        self._context = self._library.Context()
        self._context.set_time_limit(self._seconds)
        self._context.set_memory_limit(self._memory)
        self._call = self._context.eval(self._program)

    def run(self, state: Any) -> Any:
        try:
            return json.loads(self._call(to_json(state).decode()))
        except (self._library.JSException, MemoryError) as error:
            cause = str(error)
            if cause.startswith("InternalError: interrupted"):
                raise DocumentError(f"the script took more than {self._seconds:g} s") from None
            # With no memory left, QuickJS cannot even make an error.
            if cause.startswith(("InternalError: out of memory", "null", "(Failed")) or not cause:
                self._open()
                limit = size_text(self._memory)
                raise DocumentError(f"the script needed more than {limit} of memory") from None
            raise DocumentError(self._told(error)) from None

    def close(self) -> None:
        del self._call, self._context

    def _told(self, error: BaseException) -> str:
        cause, _, trace = str(error).partition("\n    at ")
        line = _LINE.search(trace)
        return f"{f'line {line[1]} of ' if line else ''}the script: {cause.strip()}"
