"""A hash of everything in a config that shapes documents."""

from docweir.core.errors import DocweirError, describe
from docweir.core.identity import Describer, digest
from docweir.sync.settings import Settings, SourceSettings


def source_fingerprint(settings: Settings, source: SourceSettings) -> bytes:
    folder = settings.file.parent
    try:
        # Only the pipeline's files are inputs: a source's are its items, and a sink's its output.
        return digest(
            settings.label(source.name),
            Describer(folder, code=True, contents=False).plain([source.source, settings.sink]),
            Describer(folder, code=True, contents=True).plain(source.tree.outline),
        )
    except OSError as error:
        raise DocweirError(f"cannot read a file of the pipeline: {describe(error)}") from error


def sink_identity(settings: Settings) -> bytes:
    """Differs when the documents go somewhere else, where nothing can be taken as written."""
    return digest(Describer(settings.file.parent, code=False, contents=False).plain(settings.sink))
