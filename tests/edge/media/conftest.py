import numpy as np
import pytest

from cactus_edge.tracks import Tracks


@pytest.fixture
def tracks():
    """One seen and one coasted, with no two numbers alike."""
    return Tracks(
        xyxy=np.array([[10.25, 40, 60, 90.5], [100, 41, 151, 93]]),
        tracker_id=np.array([3, 12]),
        class_id=np.array([1, 0]),
        confidence=np.array([0.875, 0.5]),
        oriented=np.array([[35, 65, 52, 48, -45.5], [125, 67, 53, 47, 80]]),
        velocity=np.array([[-1.5, 2], [7, 8]]),
        seen=np.array([True, False]),
    )


@pytest.fixture
def no_tracks(tracks):
    return Tracks(*(getattr(tracks, field)[:0] for field in Tracks.__slots__))
