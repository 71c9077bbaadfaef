"""The importer of examples files: contexts with their labels and judgments."""
