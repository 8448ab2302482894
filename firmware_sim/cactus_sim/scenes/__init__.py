"""Generated fixed-camera scenes with exact labels, repeatable for a seed and drawn a frame at a time.

for shot in street(seed=1, seconds=10):
    print(shot.image.shape, shot.ids, shot.class_ids, shot.xyxy, shot.visible)
"""

from cactus_sim.scenes.clip import write_clip
from cactus_sim.scenes.demo_street import street
from cactus_sim.scenes.herds import arena, crowd
from cactus_sim.scenes.randomised import THEMES, varied
from cactus_sim.scenes.scene import Scene, Shot
from cactus_sim.scenes.script import Role, scripted

__all__ = ["THEMES", "Role", "Scene", "Shot", "arena", "crowd", "scripted", "street", "varied", "write_clip"]
