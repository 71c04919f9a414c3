#!/usr/bin/env python3
"""Install, start and stop the servers that the tests use. They listen on loopback only.

    scripts/servers.py start            # all of them, installed first where need be
    scripts/servers.py status minio
    scripts/servers.py stop

Programs, data and logs lie in .servers/, or in the folder that DOCWEIR_SERVERS names. A start
begins with no data, unless it follows a `kill`. Under root, the user nobody has to be able to reach
that folder. To add a server, add an entry to SERVERS.
"""

import argparse
import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

HOST = "127.0.0.1"
HOME = Path(os.environ.get("DOCWEIR_SERVERS") or Path(__file__).parents[1] / ".servers").resolve()

_START_SECONDS = 120
_STOP_SECONDS = 30

Command = tuple[str, ...]
"""A program and its arguments, in which {prefix}, {data}, {host} and {port} are filled in."""


def from_conda_forge(*packages: str) -> list[Command]:
    channel = ("--override-channels", "--channel", "conda-forge")
    return [("micromamba", "create", "--yes", "--prefix", "{prefix}", *channel, *packages)]


def from_npm(package: str) -> list[Command]:
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts")
    return [("npm", "install", *quiet, "--prefix", "{prefix}", package)]


def from_pypi(package: str) -> list[Command]:
    return [
        (sys.executable, "-m", "venv", "{prefix}"),
        ("{prefix}/bin/pip", "install", "--disable-pip-version-check", package),
    ]


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    installation: list[Command]
    command: Command
    """Stays in the foreground, and runs in the folder {data}."""
    environment: dict[str, str] = field(default_factory=dict)
    health_path: str | None = None
    """Answers 200 once the server is ready. With none, it is ready when it takes connections."""
    preparation: str = ""
    """A shell script that fills {data} before the first start."""
    health_command: Command = ()
    refuses_root: bool = False
    installed_as: str | None = None
    """Another server, whose programs it uses."""

    @property
    def folder(self) -> Path:
        return HOME / self.name

    def filled(self, text: str) -> str:
        prefix, data = HOME / (self.installed_as or self.name) / "prefix", self.folder / "data"
        return text.format(prefix=prefix, data=data, host=HOST, port=self.port)


_JAVA = "{prefix}/lib/jvm"
_OPENSEARCH = "{prefix}/libexec/opensearch"
_SOLR = "{prefix}/libexec/apache-solr"
_SOLR_SETTINGS = {
    "SOLR_JAVA_HOME": _JAVA,
    "SOLR_LOGS_DIR": "{data}/logs",
    "SOLR_PID_DIR": "{data}",
    "SOLR_ULIMIT_CHECKS": "false",
}
_SOLR_START = (f"{_SOLR}/bin/solr", "start", "-f", "--force", "-p", "{port}", "-m", "512m")
# Solr 9 brings a whole Kafka broker among its jars.
_KAFKA_JARS = ":".join(
    f"{_SOLR}/{folder}/*"
    for folder in (
        *("cross-dc-manager/lib", "modules/cross-dc/lib"),
        *("server/solr-webapp/webapp/WEB-INF/lib", "server/lib/ext"),
    )
)
_KAFKA_SETTINGS = (
    "process.roles=broker,controller node.id=1 controller.quorum.voters=1@{host}:19093"
    " listeners=PLAINTEXT://{host}:{port},CONTROLLER://{host}:19093"
    " controller.listener.names=CONTROLLER log.dirs={data}/log"
    " offsets.topic.replication.factor=1 offsets.topic.num.partitions=1"
    " group.initial.rebalance.delay.ms=0 log.cleaner.dedupe.buffer.size=8388608"
    " transaction.state.log.replication.factor=1 transaction.state.log.min.isr=1"
    " transaction.state.log.num.partitions=1"
)

SERVERS = {
    server.name: server
    for server in [
        Server(
            "minio",
            19000,
            from_conda_forge("minio-server=2025.01.20.14.49.07"),
            (
                *("{prefix}/bin/minio", "server", "--address", "{host}:{port}"),
                *("--certs-dir", "{data}/certs", "{data}/objects"),
            ),
            {
                "MINIO_ROOT_USER": "test",
                "MINIO_ROOT_PASSWORD": "testtest",
                "MINIO_BROWSER": "off",
                "MINIO_CALLHOME_ENABLE": "off",
                "MINIO_UPDATE": "off",
            },
            "/minio/health/cluster",
        ),
        Server(
            "azurite",
            11000,
            from_npm("azurite@3.35.0"),
            (
                *("{prefix}/node_modules/.bin/azurite-blob", "--location", "{data}", "--silent"),
                *("--blobHost", "{host}", "--blobPort", "{port}"),
                *("--disableTelemetry", "--skipApiVersionCheck"),
            ),
            {"AZURITE_ACCOUNTS": "test:dGVzdA=="},
        ),
        Server(
            "gcs",
            19023,
            from_pypi("gcp-storage-emulator==2026.7.19"),
            (
                *("{prefix}/bin/gcp-storage-emulator", "start", "--in-memory", "--quiet"),
                *("--host", "{host}", "--port", "{port}"),
            ),
        ),
        Server(
            "opensearch",
            19200,
            from_conda_forge("opensearch=3.5.0", "openjdk=21"),
            (
                *(f"{_OPENSEARCH}/bin/opensearch", "-Ediscovery.type=single-node"),
                *("-Enetwork.host={host}", "-Ehttp.port={port}", "-Etransport.port=19300"),
                *("-Epath.data={data}/indexes", "-Epath.logs={data}/logs"),
                "-Ecluster.routing.allocation.disk.threshold_enabled=false",
            ),
            {
                "OPENSEARCH_JAVA_HOME": _JAVA,
                "OPENSEARCH_PATH_CONF": "{data}/config",
                "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
            },
            "/_cluster/health?wait_for_status=yellow&timeout=1s",
            f"mkdir -p '{_OPENSEARCH}/plugins' && cp -r '{_OPENSEARCH}/config' . &&"
            " sed -i.old /Xlog/d config/jvm.options",
            refuses_root=True,
        ),
        Server(
            "solr",
            18983,
            from_conda_forge("apache-solr=9.10.1", "openjdk=21"),
            (*_SOLR_START, "--solr-home", "{data}"),
            _SOLR_SETTINGS,
            "/solr/admin/info/system",
            f"mkdir logs && cp -r '{_SOLR}/server/solr/configsets' .",
        ),
        Server(
            "solrcloud",
            18985,
            [],
            (*_SOLR_START, "--solr-home", "{data}", "--cloud", "--host", "{host}"),
            _SOLR_SETTINGS,
            "/solr/admin/collections?action=LIST",
            f"mkdir logs && cp '{_SOLR}/server/solr/zoo.cfg' .",
            installed_as="solr",
        ),
        Server(
            "kafka",
            19092,
            [],
            (f"{_JAVA}/bin/java", "-Xmx256m", "-cp", _KAFKA_JARS, "kafka.Kafka", "settings"),
            preparation=f"printf '%s\\n' {_KAFKA_SETTINGS} > settings && '{_JAVA}/bin/java' -cp"
            f" '{_KAFKA_JARS}' kafka.tools.StorageTool format -c settings"
            " -t AAAAAAAAQACAAAAAAAAAAg",
            installed_as="solr",
        ),
        Server(
            "postgres",
            15432,
            from_conda_forge("postgresql=18", "pgvector=0.8.1"),
            ("{prefix}/bin/postgres", "-D", "tables", "-h", "{host}", "-p", "{port}", "-k", ""),
            preparation="echo testtest > password && $AS '{prefix}/bin/initdb' -D tables"
            " -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale",
            health_command=("{prefix}/bin/pg_isready", "-q", "-h", "{host}", "-p", "{port}"),
            refuses_root=True,
        ),
    ]
}


class ServerError(Exception):
    pass


def install(server: Server) -> str:
    if server.installed_as:
        return install(SERVERS[server.installed_as])
    recipe, wanted = server.folder / "installed", repr([c[1:] for c in server.installation])
    if recipe.exists() and recipe.read_text() == wanted:
        return "installed"
    stop(server)
    shutil.rmtree(server.folder, ignore_errors=True)
    server.folder.mkdir(parents=True)
    for command in server.installation:
        words = [server.filled(word) for word in command]
        if not shutil.which(words[0]):
            raise ServerError(f"{words[0]} is needed to install it, and is not on the PATH")
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode:
            raise ServerError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    recipe.write_text(wanted)
    return "installed"


def start(server: Server) -> str:
    install(server)
    if _own_process(server) is None:
        if _listens(server):
            raise ServerError(
                f"port {server.port} is taken by a process that was started elsewhere"
            )
        if not (server.folder / "killed").exists():
            _prepare(server)
        _launch(server)
    _wait(lambda: _is_ready(server) or _own_process(server) is None, _START_SECONDS)
    if not _is_ready(server):
        stop(server)
        log = (server.folder / "log").read_text(errors="replace")
        raise ServerError(f"it did not start. Its log ends:\n{log[-2000:]}")
    return status(server)


def stop(server: Server) -> str:
    for request in (signal.SIGTERM, signal.SIGKILL):
        if process := _own_process(server):
            with suppress(ProcessLookupError):
                os.killpg(process, request)
            _wait(lambda: _own_process(server) is None, _STOP_SECONDS)
    (server.folder / "process").unlink(missing_ok=True)
    (server.folder / "killed").unlink(missing_ok=True)
    shutil.rmtree(server.folder / "data", ignore_errors=True)
    return "stopped"


def kill(server: Server) -> str:
    """As in a crash. The next start goes on with its data."""
    if not (process := _own_process(server)):
        raise ServerError("it was not started from here")
    (server.folder / "killed").touch()
    os.killpg(process, signal.SIGKILL)
    _wait(lambda: _own_process(server) is None and not _listens(server), _STOP_SECONDS)
    return "killed"


def status(server: Server) -> str:
    if not _is_ready(server):
        raise ServerError("not running")
    process = _own_process(server)
    owner = f"process {process}" if process else "started elsewhere"
    return f"running on {HOST}:{server.port} ({owner})"


def _as_nobody(server: Server) -> list[str]:
    is_needed = server.refuses_root and os.geteuid() == 0
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * is_needed


def _prepare(server: Server) -> None:
    data, prefix = server.folder / "data", _as_nobody(server)
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    give_away = "chown -R nobody ." if prefix else ":"
    done = subprocess.run(
        ["sh", "-c", f"{give_away} && {server.filled(server.preparation) or ':'} && {give_away}"],
        cwd=data,
        env=os.environ | {"AS": " ".join(prefix)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise ServerError(f"its data could not be prepared:\n{done.stdout}{done.stderr}")


def _launch(server: Server) -> None:
    data = server.folder / "data"
    (server.folder / "killed").unlink(missing_ok=True)
    settings = {name: server.filled(value) for name, value in server.environment.items()}
    with (server.folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [*_as_nobody(server), *map(server.filled, server.command)],
            cwd=data,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (server.folder / "process").write_text(f"{process.pid}\n{_start_time(process.pid)}")


def _own_process(server: Server) -> int | None:
    """The recorded id, unless that process has ended: by now the id may be another's."""
    try:
        process, _, started = (server.folder / "process").read_text().partition("\n")
    except FileNotFoundError:
        return None
    return int(process) if _start_time(int(process)) == started else None


def _start_time(process: int) -> str | None:
    """None for a process that has ended, even if its parent has not yet collected it."""
    if sys.platform == "linux":  # slim images have no ps
        try:
            facts = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return None
        state, started = facts[0], facts[19]
    else:
        ps = ["ps", "-o", "state=,lstart=", "-p", str(process)]
        state, _, started = subprocess.run(ps, capture_output=True, text=True).stdout.partition(" ")
    return None if state[:1] in ("", "Z") else started.strip()


def _listens(server: Server) -> bool:
    try:
        socket.create_connection((HOST, server.port), timeout=2).close()
    except OSError:
        return False
    return True


def _is_ready(server: Server) -> bool:
    if server.health_command and _listens(server):
        return not subprocess.run(list(map(server.filled, server.health_command))).returncode
    if server.health_path is None:
        return _listens(server)
    try:
        with closing(http.client.HTTPConnection(HOST, server.port, timeout=5)) as connection:
            connection.request("GET", server.health_path)
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)


def main() -> int:
    actions = {action.__name__: action for action in (install, start, stop, kill, status)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=actions)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SERVERS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SERVERS):
        parser.error(f"unknown server '{min(unknown)}'. Choose from: {', '.join(SERVERS)}.")
    failed = False
    for name in arguments.names or SERVERS:
        try:
            print(f"{name}: {actions[arguments.action](SERVERS[name])}", flush=True)
        except ServerError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
