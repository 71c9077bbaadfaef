"""Caches the SQL of the ORM queries that run for every judgment.

Building and compiling these querysets takes much longer than executing them.
"""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model, QuerySet

_FIRST_PLACEHOLDER = -1_000_000
"""Integer argument number i is compiled as `_FIRST_PLACEHOLDER - i`. No query may have such a constant of its own."""


def compile_query[Row: Model](build_queryset: Callable[..., QuerySet[Row]]) -> Callable[..., list[Row]]:
    """Decorate `build_queryset` so that its SQL is compiled once, and each call executes it and returns the rows.

    Integer arguments become SQL parameters. `build_queryset` receives placeholders for them, so it must pass them to
    the query unchanged. Every other argument is part of the cache key: a new value compiles the query again.
    """

    @cache
    def compile_sql(*placeholders: Hashable) -> tuple[Any, str, Any]:
        queryset = build_queryset(*placeholders)
        sql, parameters = queryset.query.get_compiler(DEFAULT_DB_ALIAS).as_sql()
        return queryset.model._base_manager, sql, parameters

    def execute_query(*arguments: Hashable) -> list[Row]:
        placeholders = [
            _FIRST_PLACEHOLDER - index if type(argument) is int else argument
            for index, argument in enumerate(arguments)
        ]
        manager, sql, compiled_parameters = compile_sql(*placeholders)
        arguments_by_placeholder = dict(zip(placeholders, arguments, strict=True))
        parameters = [arguments_by_placeholder.get(parameter, parameter) for parameter in compiled_parameters]
        return list(manager.raw(sql, parameters))

    return execute_query
