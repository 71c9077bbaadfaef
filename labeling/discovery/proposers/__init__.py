"""The origins of proposed meanings: Wikipedia, WordNet and clusters of mentions."""
