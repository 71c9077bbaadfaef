"""The pages' views, with one module for each area."""
