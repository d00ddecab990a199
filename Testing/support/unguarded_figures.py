"""A pytest plugin that ends a run by naming the published figures whose tests were skipped."""

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        item.user_properties += [("guards", marker.args[0]) for marker in item.iter_markers("guards")]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    outcome = yield
    reasons = {}
    for report in terminalreporter.stats.get("skipped", []):
        for key, figure in getattr(report, "user_properties", []):
            if key == "guards":
                reasons.setdefault(figure, report.longrepr[2].removeprefix("Skipped: "))
    if reasons:
        terminalreporter.section("These published figures went UNGUARDED in this run", yellow=True)
        for figure, reason in sorted(reasons.items()):
            terminalreporter.line(f"- {figure}\n    ({reason})")
    return outcome
