"""Learns a bundle from labelled footage, and scores tracks."""
