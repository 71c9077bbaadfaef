"""The entry point of `python -m clearsense`."""

from clearsense.cli import main

if __name__ == "__main__":
    main()
