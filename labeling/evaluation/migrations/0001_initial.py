import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpus", "0001_initial"),
        ("serving", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "size",
                    models.PositiveIntegerField(
                        help_text="The number of answers. If the part's differs, it is scored again."
                    ),
                ),
                (
                    "revision",
                    models.IntegerField(default=-1, help_text="The revision of the part that the counts reflect."),
                ),
                (
                    "counts",
                    models.JSONField(default=dict, help_text="For each kind of label: n, correct and abstained."),
                ),
                ("answers", models.BinaryField(help_text="Packed records: context id, meaning id and confidence.")),
                (
                    "part",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="corpus.testpart"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="serving.modelversion"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("version", "part"), name="run_once")],
            },
        ),
    ]
