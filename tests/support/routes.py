"""Every route of the site, found from the URL configuration."""

from django.urls import URLResolver, get_resolver, reverse


def list_routes(patterns=None, arguments=None):
    """Return the name and a sample URL of each route in `patterns`, by default the whole site.

    `arguments` gives the values of URL parameters by name. Any other parameter is 1.
    """
    return list(_walk_patterns(patterns or get_resolver().url_patterns, arguments or {}, [], ""))


def _walk_patterns(patterns, arguments, outer_parameters, namespace_prefix):
    for pattern in patterns:
        parameters = [*outer_parameters, *pattern.pattern.regex.groupindex]
        if isinstance(pattern, URLResolver):
            inner_prefix = f"{pattern.namespace}:" if pattern.namespace else namespace_prefix
            yield from _walk_patterns(pattern.url_patterns, arguments, parameters, inner_prefix)
        elif pattern.name or not namespace_prefix:  # Django's admin has unnamed redirects; our routes must have a name
            name = namespace_prefix + pattern.name
            sample_arguments = {parameter: arguments.get(parameter, 1) for parameter in parameters}
            yield name, reverse(name, kwargs=sample_arguments)
