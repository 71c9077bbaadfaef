"""Importers, which validate the rows of a file and write them to the database."""
