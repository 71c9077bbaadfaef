"""Bulk writes that use many short transactions, yet become visible atomically."""
