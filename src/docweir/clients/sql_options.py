"""The options that say where a SQL database is."""

import re
from pathlib import Path
from urllib.parse import unquote, unquote_plus
from zoneinfo import ZoneInfo

from docweir.clients.postgres import PostgresOptions
from docweir.core.errors import ConfigError
from docweir.core.options import config_folder, option
from docweir.core.secrets import remember, sounds_secret

_URL = re.compile(r"(?P<dialect>\w+)(?:\+(?P<driver>\w+))?://(?P<rest>.*)", re.DOTALL)
_LOGIN = re.compile(r"[^:/@]*(?::(?P<password>.*))?@", re.DOTALL)
_SECRET_PARAMETERS = ("pwd", "odbc_connect")
_TLS_OPTIONS = ("sslmode", "ca_file", "client_cert", "client_key")


class SqlOptions(PostgresOptions):
    """Gives a component the options for a `Session`. Its `check` calls `_check_database`."""

    url: str = option(
        ...,
        "A SQLAlchemy URL, such as `postgresql://user@host/database` or `sqlite:///shop.db`. It "
        "may hold a password.",
        secret=True,
        fingerprint=True,
    )
    timezone: str | None = option(
        None,
        "The zone of times that are stored without one, such as `Europe/Berlin`. Without it they "
        "stay without a zone.",
    )
    retries: int = option(
        2, "How often to try again to connect to a server that is down.", ge=0, fingerprint=False
    )

    def _check_database(self) -> None:
        """Leaves no credentials in `url`, so that a new password rewrites nothing."""
        try:
            self._zone = ZoneInfo(self.timezone) if self.timezone else None
        except (KeyError, ValueError, OSError):
            raise ConfigError(
                f"unknown time zone '{self.timezone}'. Give a name such as Europe/Berlin or UTC.",
                option="timezone",
            ) from None
        if not (url := _URL.fullmatch(self.url)):
            raise ConfigError(
                "'url' should be like postgresql://user@host/database or sqlite:///shop.db.",
                option="url",
            )
        self._dialect = "postgresql" if url["dialect"] == "postgres" else url["dialect"]
        driver, rest = url["driver"], url["rest"]
        self._file: Path | None = None
        self._foreign_url: str | None = None
        """The whole URL, where SQLAlchemy is left to make the connection."""
        if self._dialect == "postgresql" and driver in (None, "pg8000"):
            self.url = f"postgresql://{rest}"
            self._take_url_apart()
            return
        for name in _TLS_OPTIONS:
            if getattr(self, name):
                raise ConfigError(
                    f"'{name}' is for postgresql:// only. Use the driver's parameters in 'url'.",
                    option=name,
                )
        if self._dialect == "sqlite" and driver in (None, "pysqlite"):
            self._file = _sqlite_file(rest)
        else:
            scheme = f"{self._dialect}+{driver}" if driver else self._dialect
            self._foreign_url = f"{scheme}://{rest}"
            self.url = f"{scheme}://{_without_secrets(rest)}"


def _sqlite_file(rest: str) -> Path:
    if not rest.startswith("/") or rest in ("/", "/:memory:") or "?" in rest:
        raise ConfigError(
            "'url' should be sqlite:///relative/path.db or sqlite:////absolute/path.db, with no "
            "parameters.",
            option="url",
        )
    return config_folder().absolute() / Path(unquote(rest[1:])).expanduser()


def _without_secrets(rest: str) -> str:
    if login := _LOGIN.match(rest):
        remember([login["password"], unquote(login["password"] or "")])
        rest = rest[login.end() :]
    place, _, query = rest.partition("?")
    kept = []
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if sounds_secret(name) or name.lower() in _SECRET_PARAMETERS:
            remember([value, unquote_plus(value)])
        else:
            kept.append(pair)
    return f"{place}?{'&'.join(kept)}" if kept else place
