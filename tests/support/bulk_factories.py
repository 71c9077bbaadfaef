"""Factories that insert very many contexts or judgments with a single SQL statement."""

from django.db import connection, transaction

from labeling.corpus.models import Context, Split, TestSet, Verdict
from labeling.judging.models import Judgment


def _insert_copies(template, source_sql, **sql_by_column):
    """Insert a copy of the unsaved instance `template` for each row of `source_sql`, which follows `FROM`.

    The columns in `sql_by_column` get the value of that SQL expression instead of the template's.
    """
    column_names = []
    expressions = []
    parameters = []
    for field in template._meta.fields:
        if field.primary_key:
            continue
        column_names.append(connection.ops.quote_name(field.column))
        if field.column in sql_by_column:
            expressions.append(sql_by_column[field.column])
        else:
            expressions.append("%s")
            parameters.append(field.get_db_prep_save(getattr(template, field.attname), connection))
    statement = (
        f"INSERT INTO {template._meta.db_table} ({', '.join(column_names)}) "
        f"SELECT {', '.join(expressions)} FROM {source_sql}"
    )
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def insert_waiting_contexts(term, count, split=Split.TEST):
    """Insert `count` unjudged contexts of `term`, whose order in the judging queue is unrelated to their ids."""
    first_number = Context.all_objects.count()
    last_number = first_number + count - 1
    numbers_sql = (
        f"(WITH RECURSIVE numbers(n) AS (SELECT {first_number} UNION ALL SELECT n + 1 FROM numbers "
        f"WHERE n < {last_number}) SELECT n FROM numbers) AS numbers"
    )
    test_set = None
    if split == Split.TEST:
        test_set, _ = TestSet.objects.get_or_create(name="Many")
    text = f"The album and the tour of the {term}, with a rook and a pawn on the cover."
    marked_text = term.mention_finder.find_first(text)
    _insert_copies(
        Context.from_marked_text(marked_text, term=term, split=split, test_set=test_set, waiting=True),
        numbers_sql,
        identity="'many ' || n",
        queue_sort_key="CAST(n AS BIGINT) * 1327217885 %% 2147483647",  # a multiplicative hash of n
    )


@transaction.atomic
def insert_judgments(term, editor, unjudged_count, keep_waiting=False):
    """Let `editor` give the target meaning to the contexts of `term` in queue order, until `unjudged_count` are left.

    With `keep_waiting`, the judged contexts stay in the queue, as they do when they need a second judgment.
    """
    unjudged_contexts = Context.objects.filter(term=term, waiting=True, verdict="")
    descending_keys = unjudged_contexts.order_by("-queue_sort_key").values_list("queue_sort_key", flat=True)
    max_sort_key = descending_keys[unjudged_count:].first()
    if max_sort_key is None:
        return
    label_fields = {"verdict": Verdict.MEANING, "meanings": [term.target_id]}
    contexts_sql = (
        f"{Context._meta.db_table} WHERE term_id = {term.pk} AND verdict = '' AND queue_sort_key <= {max_sort_key}"
    )
    _insert_copies(Judgment(editor=editor, **label_fields), contexts_sql, context_id="id", key="'many ' || id")
    judged_contexts = Context.all_objects.filter(term=term, verdict="", queue_sort_key__lte=max_sort_key)
    judged_contexts.update(waiting=keep_waiting, **label_fields)
