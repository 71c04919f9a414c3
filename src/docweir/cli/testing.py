"""The command `test`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from docweir.cli.common import FAILED, command, count_of, say, say_json


@command("test")
def test(config: Path, as_json: bool) -> int:
    """Run the config's own tests.

    Each entry of `tests` sends an input through the pipeline and says what should come out.
    Nothing is written to the index or the ledger.
    """
    from docweir.project.testing import run_tests

    with redirect_stdout(sys.stderr):
        verdicts = run_tests(config)
    failures = [verdict for verdict in verdicts if not verdict.passed]
    passed = len(verdicts) - len(failures)
    if as_json:
        status = "failed" if failures else "ok"
        say_json({"status": status, "passed": passed, "failed": len(failures), "tests": verdicts})
    else:
        for verdict in failures:
            say(f"{config}:{verdict.line}: failed: {verdict.name}")
            for difference in verdict.differences:
                say(f"  {difference}")
        say(f"{count_of(len(verdicts), 'test')}: {passed:,} passed, {len(failures):,} failed.")
    return FAILED if failures else 0
