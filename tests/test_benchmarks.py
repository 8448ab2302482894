import importlib
from pathlib import Path

import pytest


@pytest.fixture
def accuracy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("accuracy")


def test_a_drop_from_the_baseline_is_a_fault(accuracy):
    def results(*scores):
        return {f"clip {at}": [{"NMOTDA": score}] * 3 for at, score in enumerate(scores)}

    baseline = results(0.9, 0.9, 0.9, 0.9)
    assert accuracy.regressions(results(0.9, 0.88, 0.9, 0.91), baseline) == []
    assert accuracy.regressions(results(0.9, 0.86, 0.92, 0.92), baseline) == ["clip 1: NMOTDA fell by 0.040"]
    assert accuracy.regressions(results(0.88, 0.88, 0.89, 0.89), baseline) == ["the mean NMOTDA fell by 0.015"]


@pytest.mark.parametrize(("clip", "mog2"), [("pets09-s2l1", 0.839), ("cdnet-highway", 0.843), ("flies-three", 0.703)])
def test_the_built_in_bundle_keeps_its_baseline_and_beats_mog2(clip, mog2, accuracy, shared):
    scores = accuracy.run(clip, accuracy.BUILT_IN)
    assert scores["NMOTDA"] > max(
        mog2, accuracy.load("accuracy")[f"{clip}, built-in"][0]["NMOTDA"] - accuracy.CLIP_DROP
    )
