"""Rename `Context.draw`, `TestPart.labels` and `TestPart.counted`.

`RenameField` does not update the field lists of indexes, so the two that cover `draw` are removed and added again.
"""

from django.db import migrations, models

import labeling.corpus.models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0009_count_documents"),
    ]

    operations = [
        migrations.RemoveIndex(model_name="context", name="waiting"),
        migrations.RemoveIndex(model_name="context", name="gold"),
        migrations.RenameField(model_name="context", old_name="draw", new_name="queue_sort_key"),
        migrations.AlterField(
            model_name="context",
            name="queue_sort_key",
            field=models.IntegerField(
                default=labeling.corpus.models.generate_sort_key,
                editable=False,
                help_text="A random number that orders the editors' queue.",
            ),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(
                condition=models.Q(("waiting", True)),
                fields=["term", "split", "queue_sort_key", "batch"],
                name="waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(condition=models.Q(("gold", True)), fields=["term", "queue_sort_key"], name="gold"),
        ),
        migrations.RenameField(model_name="testpart", old_name="labels", new_name="label_counts"),
        migrations.AlterField(
            model_name="testpart",
            name="label_counts",
            field=models.JSONField(default=dict, help_text="The number of contexts with each label."),
        ),
        migrations.RenameField(model_name="testpart", old_name="counted", new_name="counted_revision"),
        migrations.AlterField(
            model_name="testpart",
            name="counted_revision",
            field=models.IntegerField(default=-1, help_text="The revision at which label_counts was computed."),
        ),
    ]
