"""The options of the source `sql`."""

import pydantic

from docweir.clients.sql_options import SqlOptions
from docweir.core.options import SECRETIVE_MAP, Duration, TextList, option


class ChildQuery(pydantic.BaseModel):
    """Rows that belong to the rows of the main query."""

    model_config = SECRETIVE_MAP

    query: str = pydantic.Field(min_length=1, description="A SELECT of all parents' children.")
    parent_field: str = pydantic.Field(min_length=1, description="The column of the parent's id.")
    attach: bool = pydantic.Field(False, description="Give attached children, not a list field.")
    id_field: str | None = pydantic.Field(
        None, description="The column that an attached child's id ends in. Without it, a number."
    )


class RowOptions(SqlOptions):
    query: str = option(..., "The SELECT, of which each row is a record.", min_length=1)
    id_field: str = option(..., "The column that holds a row's id.", min_length=1)
    cursor_field: str | None = option(
        None,
        "A column that changes whenever its row does, such as `updated_at`. Only the rows in "
        "which it has changed are then read whole.",
        min_length=1,
        fingerprint=False,
    )
    overlap: Duration = option(
        "5m",
        "A row whose cursor is younger than this is read on every run, as it may change again "
        "under the same value.",
        fingerprint=False,
    )
    children: dict[str, ChildQuery] = option(
        {},
        "Child queries by name, each with `query` and `parent_field`. One gives a list field of "
        "that name, or with `attach: true` attached children, whose ids end in its `id_field`.",
    )
    blob_field: str | None = option(
        None, "The column that holds a file's bytes, for `parse`.", min_length=1
    )
    name_field: str | None = option(
        None, "The column that holds that file's name, which helps to tell its type.", min_length=1
    )
    before: TextList = option([], "Statements to run first, in one transaction.", fingerprint=False)
    after: TextList = option(
        [],
        "Statements to run in one transaction once the sink has answered for everything.",
        fingerprint=False,
    )
