"""Frames in from files, and tracks and annotated video out to files."""

import os

import cv2

# Failures reach users as a CactusError. FFmpeg and OpenCV would add their own lines, straight to stderr.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
