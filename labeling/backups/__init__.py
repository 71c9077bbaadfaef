"""Backing up and restoring the database.

A backup is a ZIP archive with a manifest and, for each table, a JSON Lines member with one array per row. Rows are read
and written through the migrations' historical models, which match a backup of any age, hide no rows and send no
signals.
"""
