"""The Django project: settings, URLs, pages, REST API and management commands."""
