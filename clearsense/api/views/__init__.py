"""The API's views, with one module for each area."""
