from types import SimpleNamespace

import pytest

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.training.pattern_cases import split_subjects, usable_cases


def case(kind, subject=""):
    inputs = {"inspiration": {"contiguous": kind != "slice"}} | (
        {} if kind in ("slice", "alone") else {"expiration": {}}
    )
    record = {"inputs": inputs, "outputs": ["motion"] * (kind == "pair"), "skipped": ["motion"] * (kind == "failed")}
    return SimpleNamespace(subject=subject, title=kind, results=lambda: SimpleNamespace(record=record))


def test_a_mixed_batch_takes_the_channels_that_most_cases_have():
    others = list(map(case, ["slice", "alone", "failed", "unregistered"]))
    most, few = [case("pair")] * 4 + others, [case("pair")] * 3 + others
    assert usable_cases(most) == (
        most[:4],
        True,
        {
            "slice": "no contiguous slices",
            "alone": "no expiration",
            "failed": "no usable registration",
            "unregistered": "the step motion was not run",
        },
    )
    assert usable_cases(few) == (few[:3] + others[1:], False, {"slice": "no contiguous slices"})
    assert usable_cases(few, "both")[:2] == (few[:3], True)
    assert not usable_cases(most, "intensity").with_jacobian
    for cases, channels, words in (
        (others[:1], "auto", "only single slices"),
        (others, "both", "no case of the batch has one"),
        (most, "three", "Choose from auto"),
    ):
        with pytest.raises(LungTextureQuantError, match=words):
            usable_cases(cases, channels)


def test_whole_subjects_are_held_out_of_a_large_batch():
    cases = [case("pair", f"S{number % 24}") for number in range(48)]
    training, held = ({item.subject for item in part} for part in split_subjects(cases))
    assert (len(training), len(held), training & held) == (18, 6, set())
    assert {item.subject for item in split_subjects(cases[::-1])[1]} == held
    assert {item.subject for item in split_subjects(cases, seed=1)[1]} != held
    assert split_subjects(cases[:6]) == (cases[:6], [])
    for share in (-0.1, 0.99, 25):
        with pytest.raises(LungTextureQuantError, match="hold_out="):
            split_subjects(cases, share)
