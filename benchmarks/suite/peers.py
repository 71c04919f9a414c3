"""The other tools, in a virtual environment of their own."""

import subprocess
import sys
import venv

from suite.measuring import BENCHMARKS, BenchError

SCRIPTS = {"CocoIndex": "peer_cocoindex.py", "LlamaIndex": "peer_llamaindex.py"}
REQUIREMENTS = ("cocoindex==1.0.26", "llama-index-core==0.14.26")
NO_TELEMETRY = {"COCOINDEX_DISABLE_USAGE_TRACKING": "1", "DO_NOT_TRACK": "1"}

_HOME = BENCHMARKS.parent / ".venv-peers"
_PYTHON = _HOME / "bin" / "python"


def install():
    receipt, wanted = _HOME / "installed", " ".join(REQUIREMENTS)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing {wanted} into {_HOME}", file=sys.stderr)
    venv.create(_HOME, with_pip=True, symlinks=True)
    if subprocess.run([_PYTHON, "-m", "pip", "install", "--quiet", *REQUIREMENTS]).returncode:
        raise BenchError("the peers cannot be installed. With --no-peers, docweir runs alone.")
    receipt.write_text(wanted)


def command(peer, folder, state):
    return [_PYTHON, BENCHMARKS / SCRIPTS[peer], folder, state]
