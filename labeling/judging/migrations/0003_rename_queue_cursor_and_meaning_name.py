import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0002_feedback"),
    ]

    operations = [
        migrations.RenameField(model_name="judgment", old_name="said", new_name="meaning_name"),
        migrations.RemoveConstraint(model_name="place", name="place_once"),
        migrations.RenameModel(old_name="Place", new_name="QueueCursor"),
        migrations.RenameField(model_name="queuecursor", old_name="draw", new_name="last_sort_key"),
        migrations.RenameField(model_name="queuecursor", old_name="leases", new_name="lease_count"),
        migrations.AlterField(
            model_name="queuecursor",
            name="last_sort_key",
            field=models.IntegerField(default=-1, help_text="The queue_sort_key of the last leased test context."),
        ),
        migrations.AlterField(
            model_name="queuecursor",
            name="editor",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="queue_cursors",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="queuecursor",
            name="term",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="queue_cursors", to="inventory.term"
            ),
        ),
        migrations.AddConstraint(
            model_name="queuecursor",
            constraint=models.UniqueConstraint(fields=("editor", "term"), name="queue_cursor_once"),
        ),
    ]
