"""Bundles installed on a device: each on trial until it has worked, with a way back to the one before."""
