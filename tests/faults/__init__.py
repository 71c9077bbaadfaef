"""Tests that kill real processes, stop services and fill the disk, on an embedded deployment and on a cluster."""
