"""What the three services have in common: paging, retries, and the meaning of each fault."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from itertools import count
from typing import Any, BinaryIO, NamedTuple, TypeVar

from docweir.clients import backoff
from docweir.clients.buckets.access import Access
from docweir.clients.buckets.location import Location
from docweir.clients.buckets.reading import Part, open_ranges
from docweir.core.errors import DocumentError, DocweirError, TransientError
from docweir.core.secrets import masked

_Result = TypeVar("_Result")


class StoredObject(NamedTuple):
    key: str
    size: int
    """As stored. An object with `Content-Encoding: gzip` is read unpacked, and is then longer."""
    modified: datetime
    version: str
    """Differs when the content or the metadata does. On S3, metadata shows only to the second."""
    created: datetime | None = None
    """S3 does not tell."""


Described = tuple[StoredObject, dict[str, str]]
Page = tuple[Sequence[StoredObject], str | None]


class CredentialsError(TransientError):
    """There are no credentials, or the service does not accept them. No fault of a document."""


class Fault(Enum):
    MISSING = auto()
    NO_BUCKET = auto()
    REFUSED = auto()
    CREDENTIALS = auto()
    CHANGED = auto()
    ARCHIVED = auto()
    OUTAGE = auto()
    OTHER = auto()

    @classmethod
    def of_status(cls, status: int) -> "Fault":
        if status in (408, 429) or (status >= 500 and status != 501):
            return cls.OUTAGE
        known = {401: cls.CREDENTIALS, 403: cls.REFUSED, 404: cls.MISSING}
        # 416: the object has become shorter.
        return cls.CHANGED if status in (412, 416) else known.get(status, cls.OTHER)


class FaultError(Exception):
    """A fault as the service told it, before it is worded for the user."""

    def __init__(self, fault: Fault, cause: object = "") -> None:
        self.fault = fault
        self.cause = masked(str(cause).strip().partition("\n")[0].rstrip(". "))[:400]


class Bucket(ABC):
    """A missing key is a FileNotFoundError, and a refused or archived object a PermissionError or
    a DocumentError. An outage that outlasts the retries is a TransientError. A missing bucket
    and a refused listing are other DocweirErrors.
    """

    def __init__(self, root: str, access: Access) -> None:
        self.root = root
        self._name = root.partition("://")[2].partition("@")[0]
        self._retries = access.retries
        self._probed = False

    def list(self, prefix: str) -> Iterator[StoredObject]:
        """The objects whose keys start with `prefix`, without folder markers.

        They come in key order, though S3's directory buckets and Azure's hierarchical
        namespaces may have orders of their own. A page that fails raises in mid-way.
        """
        token = None
        while True:
            try:
                objects, token = self._retried(self._page, prefix, token)
            except FaultError as error:
                raise self._worded(error, prefix, listing=True) from None
            yield from (obj for obj in objects if not _is_folder_marker(obj))
            if not token:  # a page may be empty and still not be the last
                return

    def head(self, key: str) -> Described | None:
        """The object with the user's metadata, or None if there is none, or only a folder."""
        try:
            found = self._ask(key, self._head, key) if key and not key.endswith("/") else None
        except FileNotFoundError:
            return None
        return None if found is None or _is_folder_marker(found[0]) else found

    def open(self, obj: StoredObject) -> BinaryIO:
        """A seekable stream of that very version. TransientError if the object has changed."""

        def fetch(start: int, length: int) -> Part:
            return self._ask(obj.key, self._whole_part, obj, start, length)

        return open_ranges(fetch, obj.size, Location(self.root, obj.key).url)

    def copy(self, obj: StoredObject, target: Location) -> None:
        """Copy that version with its metadata, within the service, over whatever is there."""
        source = Location(self.root, obj.key)
        if target.service != source.service or target == source:
            raise DocweirError(f"cannot copy {source.url} to {target.url}")
        try:
            self._retried(self._copy, obj, target)
        except FaultError as error:
            if error.fault is Fault.NO_BUCKET or (
                error.fault is Fault.MISSING and self.head(obj.key)
            ):
                raise DocweirError(f"the bucket {target.root} does not exist") from None
            if error.fault is Fault.REFUSED:
                action = f"Not allowed to copy it to {target.url} ({error.cause})"
                raise PermissionError(errno.EACCES, action, source.url) from None
            raise self._worded(error, obj.key) from None

    def delete(self, obj: StoredObject) -> bool:
        """Delete the object if it is still that version, and say whether that was done."""
        # Not every S3 server heeds a condition, and none has one for the metadata.
        found = self.head(obj.key)
        if found is None or found[0].version != obj.version:
            return False
        try:
            self._retried(self._delete, obj)
        except FaultError as error:
            if error.fault in (Fault.MISSING, Fault.CHANGED):
                return False
            raise self._worded(error, obj.key) from None
        return True

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> Any:
        return self._connect()

    @abstractmethod
    def _connect(self) -> Any:
        """The SDK's client, with its own retries off."""

    @abstractmethod
    def _page(self, prefix: str, token: str | None) -> Page: ...

    @abstractmethod
    def _head(self, key: str) -> Described | None: ...

    @abstractmethod
    def _part(self, obj: StoredObject, start: int, length: int) -> Part: ...

    @abstractmethod
    def _copy(self, obj: StoredObject, target: Location) -> None: ...

    @abstractmethod
    def _delete(self, obj: StoredObject) -> None: ...

    @abstractmethod
    def _understood(self, error: Exception) -> FaultError | None:
        """What an exception of the SDK means. None for any other."""

    def _whole_part(self, obj: StoredObject, start: int, length: int) -> Part:
        if length == 0:  # there is no range of no bytes
            found = self._head(obj.key)
            if found is None or found[0].size:
                raise FaultError(Fault.CHANGED)
            return Part(b"", None)
        part = self._part(obj, start, length)
        if len(part.data) not in (length, obj.size):
            raise FaultError(Fault.OUTAGE, f"{len(part.data):,} bytes came of {length:,}")
        return part

    def _ask(self, key: str, request: Callable[..., _Result], *arguments: Any) -> _Result:
        try:
            return self._retried(request, *arguments)
        except FaultError as error:
            # Credentials can expire at any time. That the bucket exists is asked only once.
            if error.fault in (Fault.REFUSED, Fault.OTHER) or (
                error.fault is Fault.MISSING and not self._probed
            ):
                self._probe(key)
            raise self._worded(error, key) from None

    def _probe(self, key: str) -> None:
        """A reply about one object may not say that the bucket or the credentials are at fault."""
        try:
            self._retried(self._page, key, None)
        except FaultError as error:
            if error.fault in (Fault.MISSING, Fault.NO_BUCKET, Fault.CREDENTIALS, Fault.OUTAGE):
                raise self._worded(error, key, listing=True) from None
        self._probed = True

    def _retried(self, request: Callable[..., _Result], *arguments: Any) -> _Result:
        attempts = count()
        while True:
            try:
                return request(*arguments)
            except Exception as error:
                told = error if isinstance(error, FaultError) else self._understood(error)
                if told is None:
                    raise
            attempt = next(attempts)
            if told.fault is not Fault.OUTAGE or attempt >= self._retries:
                raise told
            backoff.pause(attempt)

    def _worded(self, error: FaultError, key: str, *, listing: bool = False) -> Exception:
        place, fault, cause = Location(self.root, key), error.fault, error.cause
        if fault is Fault.OUTAGE:
            return TransientError(f"cannot reach {self.root}: {cause}")
        if fault is Fault.CREDENTIALS:
            return CredentialsError(
                f"no valid credentials for {self.root}: {cause}. "
                f"Set them in the option `{place.service}`."
            )
        if fault is Fault.NO_BUCKET or (listing and fault is Fault.MISSING):
            return DocweirError(f"the bucket {self.root} does not exist")
        if listing:
            return DocweirError(f"cannot list {place.url}: {cause}")
        # A condition also fails on an object that is gone.
        if fault is Fault.MISSING or (fault is Fault.CHANGED and self._is_gone(key)):
            return FileNotFoundError(errno.ENOENT, "No such object", place.url)
        if fault is Fault.REFUSED:
            return PermissionError(errno.EACCES, f"Access denied ({cause})", place.url)
        if fault is Fault.CHANGED:
            return TransientError(f"{place.url} has changed since it was listed")
        if fault is Fault.ARCHIVED:
            return DocumentError(f"{place.url} is archived. Restore it, then run `docweir retry`.")
        return DocumentError(f"{place.url}: {cause}")

    def _is_gone(self, key: str) -> bool:
        try:
            return self._retried(self._head, key) is None
        except FaultError as error:
            return error.fault is Fault.MISSING


def _is_folder_marker(obj: StoredObject) -> bool:
    return obj.key.endswith("/") or (obj.size == 0 and obj.key.endswith("_$folder$"))
