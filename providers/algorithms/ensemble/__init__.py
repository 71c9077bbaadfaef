"""Providers that combine classifiers on binary features: the Duluth systems and boosting."""
