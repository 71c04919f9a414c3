"""The entries of `paths` that name a bucket, or a folder or an object in one."""

import hashlib
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO

from docweir.clients.buckets import Bucket, Location, StoredObject
from docweir.core.blob import MOST_HASHED, Blob
from docweir.core.document import claim_name
from docweir.core.errors import DocweirError, TransientError, describe
from docweir.core.kinds import Gap
from docweir.core.spool import spool
from docweir.sources.file_records import File

# Metadata of these names would change how the object is read.
_NOT_FOR_METADATA = ("text", "content_type")


def folder_key(place: Location) -> str:
    """What the keys in that folder start with."""
    return place.key if place.key.endswith("/") or not place.key else f"{place.key}/"


def listing(
    bucket: Bucket, entry: Location, prefix: str
) -> Iterator[tuple[StoredObject, str | None] | Gap]:
    """The objects with the rest of their keys after the prefix, or else the entry's very object."""
    listed_any = False
    try:
        for stored in bucket.list(prefix):
            listed_any = True
            yield stored, stored.key.removeprefix(prefix)
    except DocweirError as error:
        if not listed_any:
            raise
        yield Gap(Location(entry.root, prefix).url, f"the listing broke off: {describe(error)}")
    if not listed_any and (found := bucket.head(entry.key)):
        yield found[0], None


def as_data(stored: StoredObject) -> list[Any]:
    created = stored.created and stored.created.timestamp()
    return [stored.key, stored.size, stored.modified.timestamp(), stored.version, created]


def from_data(data: list[Any]) -> StoredObject:
    key, size, modified, version, created = data
    moment = partial(datetime.fromtimestamp, tz=UTC)
    return StoredObject(key, size, moment(modified), version, created and moment(created))


def metadata_of(bucket: Bucket, stored: StoredObject) -> dict[str, str]:
    """With its names in small letters, since S3 keeps no others."""
    found = bucket.head(stored.key)
    if found is None or found[0].version != stored.version:
        raise TransientError("the object has changed since it was listed")
    return dict(sorted((name.lower(), value) for name, value in found[1].items()))


def add_metadata(
    fields: dict[str, Any], metadata: dict[str, str], inherited: Container[str]
) -> None:
    """A record's own field goes first, unless the name is `inherited`. The other is kept too."""
    for name, value in metadata.items():
        if name in inherited:
            claim_name(fields, name, value)
        else:
            is_taken = name in fields or name in _NOT_FOR_METADATA
            fields.setdefault(f"source_{name}" if is_taken else name, value)


def bucket_file(bucket: Bucket, stored: StoredObject, file_id: str, relative: str) -> File:
    name = stored.key.rpartition("/")[2]

    def blob() -> Blob:
        if stored.size > MOST_HASHED:
            return _RemoteBlob(bucket, stored, name)
        with bucket.open(stored) as stream:
            return spool(stream, name, MOST_HASHED)

    # One call gives milliseconds and another only seconds.
    modified = stored.modified.replace(microsecond=0)
    return File(file_id, relative, stored.size, modified, partial(bucket.open, stored), blob)


class _RemoteBlob(Blob):
    """An object that is too large to fetch merely to learn that nothing wants it."""

    __slots__ = ("_bucket", "_stored")

    def __init__(self, bucket: Bucket, stored: StoredObject, name: str) -> None:
        self._data, self.path, self.name = None, None, name
        self._bucket, self._stored = bucket, stored

    @property
    def size(self) -> int:
        return self._stored.size

    def open(self) -> BinaryIO:
        return self._bucket.open(self._stored)

    def digest(self) -> bytes:
        return hashlib.sha256(repr((self._bucket.root, *self._stored[:4])).encode()).digest()
