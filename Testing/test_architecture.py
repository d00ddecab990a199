import ast
from importlib.util import resolve_name

from Testing.support.data import CHECKOUT

LAYERS = ["core", "io", "anatomy", "motion", "features", "models", "report", "study"]
LAYERS += ["cohort", "training", "research", "cli"]
NEVER = {"slicer", "qt", "vtk", "ctk", "skimage", "itk", "pickle", "Testing", "tools"}


def imports_of(path):
    package = ".".join(path.relative_to(CHECKOUT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield resolve_name("." * node.level + (node.module or ""), package).split(".")


def test_imports_run_one_way_and_never_reach_slicer():
    library = CHECKOUT / "LungTextureQuantLib"
    assert {path.parent.name for path in library.glob("*/__init__.py")} == set(LAYERS)
    for rank, layer in enumerate(LAYERS):
        for path in (library / layer).rglob("*.py"):
            for top, *rest in imports_of(path):
                assert top not in NEVER, path
                assert top != library.name or LAYERS.index(rest[0]) <= rank, path
