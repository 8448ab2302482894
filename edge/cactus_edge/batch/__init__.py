"""Many videos into one folder: `cactus track SOURCE... -o DIR`."""
