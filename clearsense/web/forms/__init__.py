"""The pages' forms, with one module for each area."""
