"""Turns float weights into an integer bundle."""
