"""Saves a scene as a labelled clip."""

from pathlib import Path

from cactus_edge.files import atomic
from cactus_edge.media.video import VideoWriter
from cactus_sim.scenes.scene import Scene


def write_clip(scene: Scene, folder: str | Path) -> Path:
    """Write video.mp4, gt.txt in the MOTChallenge format and labels.txt into a folder, and return the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (
        atomic(folder / "gt.txt") as temporary,
        temporary.open("w", encoding="utf-8") as truth,
        VideoWriter(folder / "video.mp4", scene.fps, scene.size) as video,
    ):
        for frame, shot in enumerate(scene, start=1):
            video.write(shot.image)
            for number, class_id, (left, top, right, bottom), visible in zip(*shot[1:], strict=True):
                box = f"{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f}"
                truth.write(f"{frame},{number},{box},1,{class_id + 1},{visible:.2f}\n")
    with atomic(folder / "labels.txt") as temporary:
        temporary.write_text("".join(f"{label}\n" for label in scene.labels), encoding="utf-8")
    return folder
