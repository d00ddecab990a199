"""The JSON file that describes a folder of outputs. Its digests tell which files are still as they were written."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FILE_DIGESTS = "sha256"
OWN_DIGEST = "content_sha256"
FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_files(folder: Path) -> list[str]:
    """The names of the files and links at any depth, relative to the folder."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.name not in FILE_BROWSER_LITTER)


def write_manifest(path: Path, about: Mapping[str, Any]) -> None:
    """Write ``about`` with the digests of the folder's other files, which must be finished, and with its own."""
    manifest = {**about, FILE_DIGESTS: {name: digest_file(path.parent / name) for name in list_files(path.parent)}}
    manifest[OWN_DIGEST] = _digest_content(manifest)
    path.write_text(json.dumps(manifest, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def find_edits(folder: Path, manifest_name: str) -> list[str]:
    """The files that the manifest does not vouch for. Those are all, if it has no digests or was itself edited."""
    names = list_files(folder)
    try:
        manifest = json.loads((folder / manifest_name).read_text(encoding="utf-8"))
        digests = dict(manifest[FILE_DIGESTS])
    except (OSError, ValueError, KeyError, TypeError):
        return names
    if OWN_DIGEST in manifest and manifest[OWN_DIGEST] != _digest_content(manifest):
        return names
    return [name for name in names if name != manifest_name and not has_digest(folder / name, digests.get(name))]


def has_digest(path: Path, digest: str | None) -> bool:
    try:
        return path.is_file() and digest_file(path) == digest
    except OSError:
        return False


def _digest_content(manifest: Mapping[str, Any]) -> str:
    """Timings are left out, so that two runs with the same results have the same digest."""
    content = {key: value for key, value in manifest.items() if key not in (OWN_DIGEST, "seconds")}
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
