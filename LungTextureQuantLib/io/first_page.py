"""What the report's first page says and shows. Results keep it, so that export gives the very same page."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

FIRST_PAGE = "first_page"
"""Its name among the arrays of results."""


@dataclass(frozen=True, eq=False)
class FirstPage:
    """All texts are plain.

    Attributes:
        headlines: The value, title, note and warning of each leading figure.
        picture: RGB uint8, with shape (rows, columns, 3).
        legend: The name and colour of each class in the picture.
        details, trust: Rows of a subject and what is said of it.
        table: A row of headings, and then one for each lung and lobe.
    """

    title: str
    notice: str
    sentences: list[str]
    headlines: list[list[str]]
    picture: np.ndarray
    legend: list[list[str]]
    caption: str
    details: list[list[str]]
    table: list[list[str]]
    table_note: str
    trust: list[list[str]]

    def to_arrays(self) -> dict[str, np.ndarray]:
        texts = {name: value for name, value in vars(self).items() if name != "picture"}
        return {"picture": self.picture, "texts": np.array(json.dumps(texts))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "FirstPage":
        return cls(picture=arrays["picture"], **json.loads(str(arrays["texts"])))
