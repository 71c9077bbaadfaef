"""Factories, servers and other helpers that several test files share."""
