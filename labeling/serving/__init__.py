"""Stored model versions, and the predictions that they serve."""
