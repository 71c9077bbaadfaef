"""One module for each subcommand of `clearsense`."""
