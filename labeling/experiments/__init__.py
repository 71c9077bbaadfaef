"""The papers' experiments, and the training of the papers' providers. Neither changes an active model."""
