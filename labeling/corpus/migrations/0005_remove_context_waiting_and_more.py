from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0004_web_sources"),
        ("inventory", "0002_meaning_merged_into"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="context",
            name="waiting",
        ),
        migrations.RemoveIndex(
            model_name="context",
            name="waiting_by_term",
        ),
        migrations.AddField(
            model_name="context",
            name="gold",
            field=models.BooleanField(default=False, help_text="Its label is sure enough to test editors with."),
        ),
        migrations.AddField(
            model_name="context",
            name="ruled",
            field=models.BooleanField(
                default=False, help_text="An admin or an import set the label, so judgments do not."
            ),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(condition=models.Q(("waiting", True)), fields=["term", "split", "draw"], name="waiting"),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(condition=models.Q(("gold", True)), fields=["term", "draw"], name="gold"),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(condition=models.Q(("verdict", "disputed")), fields=["term"], name="disputed"),
        ),
    ]
