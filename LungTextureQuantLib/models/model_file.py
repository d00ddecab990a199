"""The model file: numpy arrays and a JSON description in one ``.npz`` archive. It can hold no code."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import LungTextureQuantError
from ..core.fingerprint import fingerprint
from ..core.outputs import LabelClass
from ..core.remedies import Action, Keyword, Remedy
from ..io.staging import clear_dead_stages, open_stage

FORMAT = "lungtexturequant-model"
FORMAT_VERSION = 2
FEATURE_NAMES = "feature_names"
"""The array that format 2 adds. A reader of format 1 would ignore it, and take the features by position."""
DESCRIPTION = "description"
BUNDLED = Path(__file__).parent / "bundled"
BUNDLED_KINDS = ("subtypes", "tissue")


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A fitted model.

    Attributes:
        kind: The step that applies it.
        method: The features and estimator that its arrays belong to.
        provenance: What it was fitted on, by what, and under which terms.
    """

    kind: str
    method: str
    name: str
    provenance: str
    classes: tuple[LabelClass, ...]
    arrays: dict[str, np.ndarray]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.kind, self.method, self.classes, self.arrays)

    @property
    def format_version(self) -> int:
        """The oldest format that holds this model, so that every version that can apply it opens it."""
        return 2 if FEATURE_NAMES in self.arrays else 1

    def summary(self) -> dict[str, Any]:
        """What results record about the model."""
        return {"name": self.name, "method": self.method, "provenance": self.provenance, "sha256": self.fingerprint}

    def group(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays named ``prefix.NAME``, by ``NAME``."""
        return {key.partition(".")[2]: array for key, array in self.arrays.items() if key.startswith(f"{prefix}.")}

    def save(self, path: str | os.PathLike[str]) -> None:
        about = {"format": FORMAT, "format_version": self.format_version, "kind": self.kind, **self.summary()}
        about["classes"] = [item._asdict() for item in self.classes]
        contents: dict[str, Any] = {DESCRIPTION: np.array(json.dumps(about)), **self.arrays}
        try:
            clear_dead_stages(Path(path))
            with open_stage(Path(path)) as stage:
                with stage.partial.open("wb") as file:
                    np.savez_compressed(file, **contents)
                stage.partial.replace(path)
        except OSError as error:
            raise LungTextureQuantError(f"The model cannot be saved as {path}: {error.strerror}.") from error

    @classmethod
    def check_destination(cls, path: str | os.PathLike[str], *, overwrite: bool) -> None:
        """Refuse to replace anything but a model, and that only on request."""
        if Path(path).exists():
            try:
                cls.load(path)
            except LungTextureQuantError as error:
                raise LungTextureQuantError(f"{path} exists and is no model. Name a new file.") from error
            if not overwrite:
                raise LungTextureQuantError(
                    f"{path} already holds a model. ",
                    Remedy(Action.OVERWRITE, "Give ", Keyword("overwrite", True), ", or name a new file"),
                    ".",
                )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ModelFile":
        try:
            with np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive)
            about = json.loads(str(arrays.pop(DESCRIPTION)))
            if about["format_version"] > FORMAT_VERSION:
                raise LungTextureQuantError(
                    f"The model {path} has format {about['format_version']}, and this version reads up to "
                    f"{FORMAT_VERSION}. Update LungTextureQuant."
                )
            classes = tuple(LabelClass(**item) for item in about["classes"])
            model = cls(about["kind"], about["method"], about["name"], about["provenance"], classes, arrays)
            if about["format"] != FORMAT or about["sha256"] != model.fingerprint:
                raise ValueError("its checksum is wrong")
            for value, item in enumerate(classes, 1):  # keys go into file names, and colours into pages
                if item.value != value or not re.fullmatch(r"\w+ #[0-9a-fA-F]{6}", f"{item.key} {item.colour}"):
                    raise ValueError("its classes are malformed")
        except FileNotFoundError as error:
            raise LungTextureQuantError(f"There is no model file {path}. Check the path.") from error
        except LungTextureQuantError:
            raise
        except Exception as error:  # one changed byte of an archive can raise almost anything
            raise LungTextureQuantError(
                f"{path} is damaged or is no LungTextureQuant model. ",
                Remedy(Action.COPY_MODEL, "Copy it again, or leave out ", Keyword("models")),
                ".",
            ) from error
        return model

    @classmethod
    def bundled(cls, kind: str) -> "ModelFile":
        return cls.load(BUNDLED / f"{kind}.npz")


def prefix_arrays(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Name arrays so that ``ModelFile.group`` finds them."""
    return {f"{prefix}.{key}": array for key, array in arrays.items()}
