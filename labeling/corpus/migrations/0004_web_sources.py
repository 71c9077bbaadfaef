import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0003_overlap"),
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="licence",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="hit",
            name="confirmed",
            field=models.BooleanField(help_text="Whether the default model agrees with the assumed label.", null=True),
        ),
        migrations.AddField(
            model_name="hit",
            name="is_natural",
            field=models.BooleanField(default=False, help_text="A search for the bare term found it too."),
        ),
        migrations.AlterField(
            model_name="testset",
            name="kind",
            field=models.CharField(
                choices=[("imported", "Imported"), ("seeds", "Found by seed phrases"), ("natural", "Natural sample")],
                default="imported",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("document", "Document"), ("site", "Site"), ("seed", "Seed phrase")], max_length=10
                    ),
                ),
                (
                    "value",
                    models.CharField(
                        help_text="The document's id, the site's name or the seed phrase.", max_length=300
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="exclusions", to="inventory.term"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("term", "kind", "value"), name="excluded_once")],
            },
        ),
    ]
