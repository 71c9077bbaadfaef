#!/usr/bin/env python
"""Django's usual entry point, which is the same as the `clearsense` command."""

from clearsense.cli import main

if __name__ == "__main__":
    main()
