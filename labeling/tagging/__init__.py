"""Tagging: predicting a meaning for each row of a file, in chunks that processes or workers share."""
