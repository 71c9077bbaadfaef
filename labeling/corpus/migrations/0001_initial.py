import django.db.models.deletion
from django.db import migrations, models

import labeling.corpus.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Document",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                ("source", models.CharField(default="local", max_length=60)),
                ("title", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("text", models.TextField()),
                ("digest", models.CharField(editable=False, max_length=32, unique=True)),
                (
                    "fingerprint",
                    models.BigIntegerField(editable=False, help_text="Shared by documents with the same words."),
                ),
                (
                    "side",
                    models.CharField(
                        choices=[("train", "Train"), ("test", "Test"), ("pool", "Unlabelled pool")],
                        editable=False,
                        max_length=5,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TestSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField(editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("imported", "Imported"), ("seeds", "Found by seed phrases")],
                        default="imported",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("key",), name="test_set_name")],
            },
        ),
        migrations.CreateModel(
            name="Hit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("found_by", models.TextField(help_text="The seed phrase as it read at the time.")),
                ("source", models.CharField(max_length=60)),
                ("score", models.FloatField()),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hits", to="corpus.document"
                    ),
                ),
                (
                    "meaning",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="hits", to="inventory.meaning"
                    ),
                ),
                (
                    "seed_phrase",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="hits",
                        to="inventory.seedphrase",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hits", to="inventory.term"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("term", "document"), name="hit_once")],
            },
        ),
        migrations.CreateModel(
            name="TestPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("size", models.PositiveIntegerField()),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="test_parts", to="inventory.term"
                    ),
                ),
                (
                    "test_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="corpus.testset"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("test_set", "term"), name="test_part_once")],
            },
        ),
        migrations.CreateModel(
            name="Context",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                (
                    "split",
                    models.CharField(
                        choices=[("train", "Train"), ("test", "Test"), ("pool", "Unlabelled pool")], max_length=5
                    ),
                ),
                (
                    "identity",
                    models.CharField(editable=False, help_text="A digest that repeats if the row does.", max_length=32),
                ),
                ("external_id", models.TextField(blank=True, help_text="The id in the imported file.")),
                ("text", models.TextField()),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField(help_text="Equal to start if the term does not occur.")),
                ("fingerprint", models.BigIntegerField(editable=False)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("meaning", "Meaning"),
                            ("other", "Other"),
                            ("cannot tell", "Cannot Tell"),
                            ("disputed", "Disputed"),
                        ],
                        help_text="Blank until it is judged.",
                        max_length=12,
                    ),
                ),
                (
                    "meanings",
                    models.JSONField(
                        blank=True, default=list, help_text="The editorial label: ids of the right meanings."
                    ),
                ),
                ("waiting", models.BooleanField(default=False, help_text="Whether editors are still to judge it.")),
                (
                    "draw",
                    models.IntegerField(
                        default=labeling.corpus.models.generate_sort_key,
                        editable=False,
                        help_text="Its random place in the queue.",
                    ),
                ),
                (
                    "assumed",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="inventory.meaning",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contexts",
                        to="inventory.term",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="contexts",
                        to="corpus.document",
                    ),
                ),
                (
                    "test_set",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contexts",
                        to="corpus.testset",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("waiting", True)), fields=["draw"], name="waiting"),
                    models.Index(
                        condition=models.Q(("waiting", True)), fields=["term", "draw"], name="waiting_by_term"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("term", "split", "identity"), name="context_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("split", "test"), ("test_set__isnull", False)),
                            models.Q(models.Q(("split", "test"), _negated=True), ("test_set", None)),
                            _connector="OR",
                        ),
                        name="test_context_in_set",
                    ),
                ],
            },
        ),
    ]
