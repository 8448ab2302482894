"""cactus plot"""

from pathlib import Path

import click

from cactus_edge.commands.options import PATH, fps_option, frames_option
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic, check_outputs

SUFFIXES = (".png", ".jpg", ".jpeg")


@click.command()
@click.argument("tracks", type=PATH)
@click.argument("video", type=PATH)
@click.option("-o", "--output", type=PATH, help="A .png or .jpg file. By default NAME-plot.png, beside TRACKS.")
@frames_option
@fps_option
@click.option("--class", "name", metavar="NAME", help="Only this class.")
@click.option("--feet", is_flag=True, help="Plot the middle of each box's bottom edge, in place of its centre.")
def plot(
    tracks: Path,
    video: Path,
    output: Path | None,
    frames: range | None,
    fps: float | None,
    name: str | None,
    feet: bool,
) -> None:
    """Draw paths and a heat map over the scene.

    TRACKS is a .txt, .csv or .jsonl file, and VIDEO is the footage that it was made from.

    \b
    Example:
      cactus plot tracks.csv yard.mp4 -o paths.png
    """
    import cv2

    from cactus_edge.media.sources import open_source, source_files
    from cactus_edge.progress import say
    from cactus_training.box_files import read_tracks
    from cactus_training.plot import empty_scene, plot_tracks

    output = output or tracks.parent / f"{tracks.stem}-plot.png"
    if output.suffix.lower() not in SUFFIXES:
        raise CactusError(f"cannot write {output}: a picture's name must end in one of {', '.join(SUFFIXES)}")
    check_outputs([output], [tracks, *source_files(video)])
    with open_source(video, fps=fps) as source:
        boxes, scene = read_tracks(tracks), empty_scene(source)
    width, height = source.size
    outside = (boxes.xyxy[:, 0] > width) | (boxes.xyxy[:, 1] > height)
    if outside.sum() > len(boxes) / 20:  # a few may have coasted out of view
        raise CactusError(f"{tracks} is not of {video}: {outside.sum()} boxes lie outside its {width}x{height} pixels")
    if source.count and boxes.frame.max(initial=0) > source.count:
        say(f"Warning: {tracks} runs to frame {boxes.frame.max()}, but {video} counts only {source.count}")
    if name and len(boxes) and not len(boxes.named(name)):
        raise CactusError(f"{tracks} has no class {name!r}, only {', '.join(map(repr, boxes.labels))}")
    boxes = (boxes.named(name) if name else boxes).within(frames)
    if not len(boxes):
        say(f"Warning: {tracks} has no tracks to draw")
    picture = plot_tracks(boxes, scene, source.size, source.fps, feet)
    with atomic(output) as temporary:
        temporary.write_bytes(cv2.imencode(output.suffix.lower(), picture)[1].tobytes())
    say(f"Wrote {output}.")
