"""Exceptions, input limits, locks and other utilities that every app may import. It has no models."""
