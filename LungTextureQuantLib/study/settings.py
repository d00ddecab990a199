"""A user's choices for an analysis, apart from its scans."""

from dataclasses import dataclass, field

from ..models.model_file import ModelFile
from .option import OptionValue
from .staleness import model_input


@dataclass(frozen=True, eq=False)
class Settings:
    """The keywords of ``analyze`` with the same names, checked.

    Attributes:
        models: By the step that applies each.
        options: The value of every step's options.
        reference_volume: In mL; None for the default.
    """

    models: dict[str, ModelFile] = field(default_factory=dict)
    options: dict[str, OptionValue] = field(default_factory=dict)
    accept: tuple[str, ...] = ()
    label: str = ""
    synthetic: bool = False
    reference_volume: float | None = None

    def describe_inputs(self) -> dict[str, object]:
        """For fingerprints. Accepting a check changes no result, so that is not among them."""
        models = {model_input(kind): model.summary() for kind, model in self.models.items()}
        own = {"label": self.label, "synthetic": self.synthetic, "reference_volume": self.reference_volume}
        return {**models, **self.options, **own}
