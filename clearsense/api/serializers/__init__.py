"""The API's serializers, with one module for each area."""
