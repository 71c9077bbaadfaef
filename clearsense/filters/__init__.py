"""The django-filter `FilterSet` classes of the pages and the API, with one module for each area."""
