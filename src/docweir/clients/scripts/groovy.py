"""Groovy, run by the installed program."""

import os
import shutil
from pathlib import Path

from docweir.clients.scripts.resident import Resident
from docweir.core.errors import DocweirError


def groovy(source: str, harness: str, seconds: float) -> Resident:
    if not (program := shutil.which("groovy")):
        raise DocweirError("the program groovy is not installed. Run: apt-get install groovy")
    environment = dict(os.environ)
    # Debian's launcher looks for Java in one place only.
    home = Path(shutil.which("java") or program).resolve().parent.parent
    if not environment.get("JAVA_HOME") and (home / "release").is_file():
        environment["JAVA_HOME"] = str(home)
    command = [program, str(Path(__file__).with_name("host.groovy"))]
    return Resident(command, environment, {"source": source, "harness": harness}, seconds)
