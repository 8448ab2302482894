"""The checks of `cactus verify`: stage by stage, bit for bit, and within budget."""
