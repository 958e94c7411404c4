"""Recordings, file formats, data sets, transforms and the camera simulator."""
