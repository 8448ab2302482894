"""Labels from a large detector that runs on the workstation."""
