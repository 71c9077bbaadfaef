"""Readers, which parse the bytes of a file into `Row` objects and never access the database."""
