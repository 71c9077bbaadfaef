import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0007_dashboards"),
        ("inventory", "0002_meaning_merged_into"),
    ]

    operations = [
        migrations.AlterField(
            model_name="context",
            name="test_set",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="contexts",
                to="corpus.testset",
            ),
        ),
        migrations.AddIndex(
            model_name="context",
            index=models.Index(
                condition=models.Q(("test_set__isnull", False)), fields=["test_set", "term", "split"], name="tested"
            ),
        ),
        migrations.AddIndex(
            model_name="hit",
            index=models.Index(fields=["-score", "id"], name="best_first"),
        ),
    ]
