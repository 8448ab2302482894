import numpy as np

from cactus_edge.counting.snapshots import BestView, SnapshotFolder


def test_the_best_view_is_the_largest_whole_one():
    view = BestView()
    for level, side, whole in ((1, 90, False), (2, 20, True), (3, 40, True), (4, 30, True), (5, 99, False)):
        view.offer(np.full((200, 200), level, np.uint8), (50, 50, 50 + side, 50 + side), 0.9, whole)
    assert view.picture.shape == (60, 60) and (view.picture == 3).all()


def test_the_newest_stay_within_the_quota_across_restarts(tmp_path):
    (tmp_path / "holiday.jpg").write_bytes(bytes(99_000))
    for _ in range(2):
        folder = SnapshotFolder(tmp_path, quota_mb=0.025)
        names = [folder.save(track, bytes(8000)) for track in range(5)]
    assert sorted(path.name for path in tmp_path.iterdir()) == [*names[-3:], "holiday.jpg"]
    assert folder.save(9, bytes(30_000)) is None
