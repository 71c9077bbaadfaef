"""Word-sense disambiguation as a plain library: it needs neither Django nor a database."""

from providers.environment import configure_libraries

configure_libraries()
