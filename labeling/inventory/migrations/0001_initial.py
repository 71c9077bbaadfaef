import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import labeling.inventory.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Meaning",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                ("key", models.TextField(editable=False)),
                (
                    "name",
                    models.CharField(max_length=200, validators=[labeling.inventory.models.validate_meaning_name]),
                ),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "link",
                    models.CharField(
                        blank=True, max_length=2000, validators=[django.core.validators.URLValidator(["http", "https"])]
                    ),
                ),
                ("retired", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                ("key", models.TextField(editable=False)),
                ("name", models.CharField(max_length=200, validators=[labeling.inventory.models.validate_has_words])),
                (
                    "language",
                    models.CharField(
                        default="en",
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator("^[a-z]{2,3}\\Z", "Use a code such as en or es.")
                        ],
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=100)),
                (
                    "spellings",
                    models.JSONField(
                        blank=True,
                        default=list,
                        validators=[labeling.inventory.models.validate_spellings],
                        verbose_name="other spellings",
                    ),
                ),
                (
                    "changed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        editable=False,
                        help_text="When anything that models learn from last changed.",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="inventory.meaning",
                        verbose_name="target meaning",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
            },
        ),
        migrations.CreateModel(
            name="QueryTemplate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "text",
                    models.CharField(max_length=200, validators=[labeling.inventory.models.validate_query_template]),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="query_templates", to="inventory.term"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="meaning",
            name="term",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="meanings", to="inventory.term"
            ),
        ),
        migrations.CreateModel(
            name="SeedPhrase",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                ("text", models.CharField(max_length=200, validators=[labeling.inventory.models.validate_has_words])),
                (
                    "meaning",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="seed_phrases", to="inventory.meaning"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("meaning", "text"), name="seed_phrase_text")],
            },
        ),
        migrations.AddConstraint(
            model_name="term",
            constraint=models.UniqueConstraint(fields=("key",), name="term_name"),
        ),
        migrations.AddConstraint(
            model_name="querytemplate",
            constraint=models.UniqueConstraint(fields=("term", "text"), name="query_template_text"),
        ),
        migrations.AddConstraint(
            model_name="meaning",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired", False)), fields=("term", "key"), name="meaning_name"
            ),
        ),
    ]
