"""Documents, contexts and test sets, and the sources from which they are collected."""
