import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Candidate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("description", models.TextField(blank=True)),
                ("link", models.TextField(blank=True)),
                ("seed_phrases", models.JSONField(default=list)),
                ("examples", models.JSONField(default=list, help_text="Typical contexts.")),
                ("origins", models.JSONField(default=list, help_text="Wikipedia, WordNet or a cluster of mentions.")),
                (
                    "uses",
                    models.PositiveIntegerField(
                        default=0, help_text="Pages that link to it, or mentions in its cluster."
                    ),
                ),
                ("ticked", models.BooleanField(default=False)),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="candidates", to="inventory.term"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
