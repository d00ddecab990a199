"""A zip file of DICOM files, read as the folder that it holds."""

import lzma
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ..core.errors import LungTextureQuantError
from ..core.progress import SILENT, Progress
from .limits import check_archive_size


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


@contextmanager
def unpack_if_zipped(path: Path, progress: Progress = SILENT) -> Iterator[Path]:
    """A temporary folder with a zip file's content, or any other path as it is. Errors name files within the zip."""
    if not is_archive(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="lungtexturequant-") as folder:
        _unpack(path, Path(folder), progress)
        try:
            yield Path(folder)
        except LungTextureQuantError as error:
            for unpacked in sorted([folder, *map(str, Path(folder).iterdir())], key=len, reverse=True):
                error.rename_path(unpacked, str(path))
            raise


def _unpack(path: Path, folder: Path, progress: Progress) -> None:
    """``extract`` keeps every name within its folder, makes no links, and stops at a member's stated size."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not _is_litter(member)]
            check_archive_size(len(members), sum(member.file_size for member in members), str(path))
            uses: Counter[str] = Counter()
            for member in progress.over(members):
                key = re.sub(r"[\W_]", "", member.filename.casefold())
                archive.extract(member, folder / str(uses[key]))  # members of one name must not replace each other
                uses[key] += 1
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise LungTextureQuantError(f"{path} is truncated, damaged or no zip file. Download it again.") from error
    except RuntimeError as error:
        raise LungTextureQuantError(
            f"{path} is encrypted, or compressed in an unusual way. Unpack it, and give the folder."
        ) from error
    except OSError as error:
        raise LungTextureQuantError(
            f"{path} cannot be unpacked to {folder.parent}: {error.strerror or error}. Unpack it, and give the folder."
        ) from error


def _is_litter(member: zipfile.ZipInfo) -> bool:
    """macOS adds a file of attributes for each real one."""
    name = PurePosixPath(member.filename)
    return not name.name or member.is_dir() or "__MACOSX" in name.parts or name.name.startswith("._")
