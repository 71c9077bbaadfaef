"""The Django app configuration of the `clearsense` package."""

from importlib import import_module

from django.apps import AppConfig


class ClearSenseConfig(AppConfig):
    """Loads the Celery app at start-up, which makes it the default app for sending task messages."""

    name = "clearsense"

    def ready(self) -> None:
        import_module("clearsense.celery")
