"""The device's commands. Each imports its libraries only when it runs, so that `--help` is quick."""
