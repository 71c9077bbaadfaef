import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpus", "0007_dashboards"),
        ("inventory", "0002_meaning_merged_into"),
    ]

    operations = [
        migrations.CreateModel(
            name="Experiment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("size", "Would more examples help?"),
                            ("topics", "How many topics should LDA have?"),
                            ("similarity", "Cosine or Kullback-Leibler?"),
                            ("noise", "Does the noise filter help?"),
                        ],
                        max_length=20,
                    ),
                ),
                ("category", models.TextField(blank=True)),
                ("language", models.TextField(blank=True)),
                (
                    "provider",
                    models.CharField(
                        help_text="Tried beside naive-bayes and lda, where the kind allows.", max_length=60
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "test_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="experiments", to="corpus.testset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "points",
                    models.JSONField(help_text="What was measured. Null until its job has finished.", null=True),
                ),
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trials", to="experiments.experiment"
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="inventory.term"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.UniqueConstraint(
                fields=("test_set", "kind", "category", "language"), name="experiment_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(fields=("experiment", "term"), name="trial_once"),
        ),
    ]
