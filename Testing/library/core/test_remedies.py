"""One error, in the words of each front end."""

import ast
import json
import pickle
import re
from pathlib import Path

import pytest

import LungTextureQuantLib as ltq
from LungTextureQuantLib.cli.wording import FLAGS
from LungTextureQuantLib.cohort.wording import name_columns, word_for_file
from LungTextureQuantLib.core.remedies import Accept, Action, Keyword, Remedy

FEWER = Remedy(Action.FEWER_WORKERS, "fewer ", Keyword("workers"))


@pytest.mark.parametrize(
    ("part", "python", "flag", "file"),
    [
        (Keyword("hu_offset", -1024.0), "hu_offset=-1024", "--hu-offset -1024", "-1024 in the column 'hu_offset'"),
        (Keyword("mask", role="expiration"), "expiration_mask=", "--expiration-mask", "the column 'expiration_mask'"),
        (Keyword("spacing", ["X", "Y"]), "spacing=[X, Y]", "--spacing X,Y", "X,Y in the column 'spacing'"),
        (Keyword("names", {"1": "a"}), 'names={1: "a"}', "--names 1=a", "names"),
        (Keyword("overwrite", True), "overwrite=True", "--overwrite", "overwrite"),
        (Keyword("models"), "models=", "--model", "models"),
        (FEWER, "fewer workers=", "fewer --workers", "fewer workers"),
        (
            Accept("slab"),
            ', or give accept="slab" if this is right',
            ", or give --accept slab if this is right",
            ", or give slab in the column 'accept' if this is right",
        ),
    ],
)
def test_each_front_end_words_a_part_and_leaves_the_text(part, python, flag, file):
    text = "p01--insp {0}.nrrd: "
    error = ltq.LungTextureQuantError(text, part)
    sent = ltq.LungTextureQuantError.from_json(json.loads(json.dumps(error.to_json())))
    for copy in (error, sent, pickle.loads(pickle.dumps(error))):
        assert copy.parts == error.parts
        assert str(copy) == text + python
        assert copy.word(FLAGS) == text + flag
        assert word_for_file(copy) == text + file


def test_only_a_typed_check_can_be_overruled():
    assert ltq.LungTextureQuantError("Thin", Accept("slab"), ".").check_to_accept == "slab"
    assert ltq.LungTextureQuantError("Thin, or give --accept slab if this is right.").check_to_accept is None


def test_the_private_detail_is_for_the_screen_alone():
    error = ltq.LungTextureQuantError("Give ", FEWER, ".", private="Jane Roe")
    error = name_columns(ltq.LungTextureQuantError.from_json(error.to_json()))
    assert error.word(FLAGS) == "Give fewer --workers.\nJane Roe"
    assert error.message == "Give fewer workers=."
    assert "Jane Roe" not in word_for_file(error)


def test_no_text_outside_the_command_line_names_a_flag():
    library = Path(ltq.__file__).parent
    found = []
    for path in set(library.rglob("*.py")) - set((library / "cli").rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        found += [(path.name, text) for text in texts if re.search(r"--[a-z]", text)]
    assert found == []
