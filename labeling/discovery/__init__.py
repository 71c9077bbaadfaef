"""Discovering a term's meanings and their seed phrases automatically."""
