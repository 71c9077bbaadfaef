"""Adds the kind of experiment that trains the papers' providers."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="experiment",
            name="kind",
            field=models.CharField(
                choices=[
                    ("providers", "How good are the papers’ providers?"),
                    ("size", "Would more examples help?"),
                    ("topics", "How many topics should LDA have?"),
                    ("similarity", "Cosine or Kullback-Leibler?"),
                    ("noise", "Does the noise filter help?"),
                ],
                max_length=20,
            ),
        ),
    ]
