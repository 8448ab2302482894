"""The float reference of the device's arithmetic, and generated scenes."""
