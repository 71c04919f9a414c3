"""Telling the folders that other machines can change, and that give no file events for it."""

import os
from pathlib import Path
from typing import NamedTuple

import psutil

# By their beginnings, which also covers nfs4, smbfs, fuse.sshfs and their like.
_REMOTE_TYPES = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "davfs", "ncpfs", "coda"),
    *("fuse", "macfuse", "osxfuse"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "gfs", "ocfs"),
    *("9p", "virtiofs", "drvfs", "vboxsf", "vmhgfs", "prl_fs", "fakeowner"),
)


class Mount(NamedTuple):
    folder: Path
    remote_type: str | None


def mounts() -> list[Mount]:
    """In the order in which they were mounted."""
    return [
        Mount(Path(one.mountpoint), _remote_type(one.fstype, one.opts))
        for one in psutil.disk_partitions(all=True)
    ]


def _remote_type(fstype: str, options: str) -> str | None:
    if "remote" in options.split(","):  # a mapped drive on Windows
        return "remote drive"
    return fstype if fstype.lower().startswith(_REMOTE_TYPES) else None


def remote_type(path: Path, among: list[Mount]) -> str | None:
    """The type of the network mount that the path lies on, or that lies under it."""
    real = Path(os.path.realpath(path))
    if real.drive.startswith("\\\\"):
        return "network share"
    # A later mount hides an earlier one in the same place.
    visible = dict(among)
    own = next((visible[top] for top in (real, *real.parents) if top in visible), None)
    below = (kind for folder, kind in visible.items() if kind and folder.is_relative_to(real))
    return own or next(below, None)
