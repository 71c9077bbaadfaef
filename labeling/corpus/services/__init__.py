"""The writes of the `corpus` app: collecting documents, excluding them from training, and creating test sets."""
