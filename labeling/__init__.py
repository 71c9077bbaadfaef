"""The domain layer: Django apps with their models and services. Nothing here receives an HTTP request."""
