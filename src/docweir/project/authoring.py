"""Writing and checking a config, and looking up what may stand in one."""

from pathlib import Path

from docweir.config.native import Config
from docweir.config.reference import Page, as_text, pages
from docweir.config.schema import config_schema
from docweir.config.starter import write_starter

__all__ = ["Page", "as_text", "check", "config_schema", "convert", "pages", "write_starter"]


def check(config: Path) -> list[str]:
    """The names of the sources, or a ConfigError with every fault."""
    return Config(config).check()


def convert(config: Path) -> str:
    """A foreign config as native YAML."""
    from docweir.config.converting import converted

    return converted(config)
