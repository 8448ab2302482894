"""`python -m cactus_edge` is `cactus`, for where the PATH is not set up, as under systemd."""

from cactus_edge.cli import main

main(prog_name="cactus")
