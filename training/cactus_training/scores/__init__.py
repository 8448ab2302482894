"""How well found boxes agree with true ones: the paper's NMOTDA, and MOTA, IDF1 and HOTA."""

from cactus_training.scores.summary import score, score_clips, score_labelled
from cactus_training.scores.table import format_comparison, format_scores

__all__ = ["format_comparison", "format_scores", "score", "score_clips", "score_labelled"]
