"""Fetching and parsing the pages of Wikipedia or any other MediaWiki."""
