"""The `clearsense` command's subcommands, and the code that they share."""
