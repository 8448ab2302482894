"""Labels from tracking everything, and from how the user then sorts a picture of each track."""
