"""A trained model and its page. The page's last line holds the digests of both, which tell of later changes."""

import hashlib
import re
from pathlib import Path

from ..core.errors import LungTextureQuantError
from ..io.atomic import cannot_save
from ..io.edits import keep_edits
from ..io.manifest import digest_file, has_digest
from ..models.model_file import ModelFile

SEAL = "<!-- sha256 of the page above {} and of the model {} -->\n"
SEALED_PAGE = re.compile(("(.*)" + SEAL.format(r"(\w{64})", r"(\w{64})")).encode(), re.DOTALL)


def save_with_page(model: ModelFile, page: str, out: Path) -> None:
    page_path = Path(f"{out}.html")
    try:
        keep_edits(out.parent, _find_edits(out, page_path), out)
    except OSError as error:
        raise cannot_save(out.parent, error.strerror) from error
    model.save(out)
    body = f"{page}\n".encode()
    try:
        page_path.write_bytes(body + SEAL.format(hashlib.sha256(body).hexdigest(), digest_file(out)).encode())
    except OSError as error:
        raise LungTextureQuantError(f"The model is saved, but not its report {page_path}: {error.strerror}.") from error


def _find_edits(model_path: Path, page_path: Path) -> list[str]:
    if not page_path.is_file():
        return []
    sealed = SEALED_PAGE.fullmatch(page_path.read_bytes())
    if sealed is None:
        return [page_path.name]
    body, page_digest, model_digest = sealed.groups()
    edits = []
    if hashlib.sha256(body).hexdigest() != page_digest.decode():
        edits.append(page_path.name)
    if model_path.is_file() and not has_digest(model_path, model_digest.decode()):
        edits.append(model_path.name)
    return edits
