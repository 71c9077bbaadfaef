import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpus", "0005_remove_context_waiting_and_more"),
        ("inventory", "0002_meaning_merged_into"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "work",
                    models.CharField(
                        choices=[
                            ("measure", "Measure: random test contexts"),
                            ("improve", "Improve: the training contexts that would teach the model most"),
                            ("both", "Both in turn"),
                        ],
                        default="measure",
                        max_length=10,
                    ),
                ),
                ("guidelines", models.TextField(blank=True, max_length=20000)),
                (
                    "overlap",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="Editors for each context.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "overlap_percent",
                    models.PositiveSmallIntegerField(
                        default=100,
                        help_text="The share of contexts that get the overlap.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                    ),
                ),
                (
                    "gold_percent",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="The share of contexts whose answer is known.",
                        validators=[django.core.validators.MaxValueValidator(50)],
                    ),
                ),
                (
                    "editors",
                    models.ManyToManyField(
                        blank=True,
                        help_text="None means every editor.",
                        related_name="studies",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "term",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="assignment",
                        serialize=False,
                        to="inventory.term",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assignments", to="judging.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Judgment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("batch", models.BigIntegerField(default=0, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("vote", "Vote"),
                            ("surplus", "Surplus: it came when the context had all its judgments"),
                            ("gold", "An answer on a gold context"),
                            ("ruling", "An admin's ruling"),
                            ("undo", "Undo"),
                        ],
                        default="vote",
                        help_text="Only votes settle a label.",
                        max_length=10,
                    ),
                ),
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
                        max_length=12,
                    ),
                ),
                (
                    "meanings",
                    models.JSONField(
                        blank=True, default=list, help_text="Ids of the chosen meanings, after any merges."
                    ),
                ),
                ("said", models.TextField(blank=True, help_text="The chosen meaning's name at the time.")),
                (
                    "offered",
                    models.JSONField(blank=True, default=list, help_text="Ids of the meanings that could be chosen."),
                ),
                ("note", models.CharField(blank=True, max_length=500)),
                (
                    "by_program",
                    models.BooleanField(default=False, help_text="It came with a token, not from the page."),
                ),
                (
                    "seconds",
                    models.FloatField(blank=True, help_text="How long the editor looked at the context.", null=True),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Chosen by the sender, so that sending twice saves once.", max_length=200
                    ),
                ),
                ("current", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="judgments", to="corpus.context"
                    ),
                ),
                (
                    "editor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="judgments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("editor", "key"), name="judgment_sent_once"),
                    models.UniqueConstraint(
                        condition=models.Q(("current", True)), fields=("context", "editor"), name="one_current_answer"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("skipped", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "context",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="corpus.context",
                    ),
                ),
                (
                    "editor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="leases", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("context", "editor"), name="lease_once")],
            },
        ),
        migrations.CreateModel(
            name="Place",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("draw", models.IntegerField(default=-1)),
                (
                    "leases",
                    models.PositiveIntegerField(
                        default=0, help_text="How many times the editor has leased from this term."
                    ),
                ),
                ("visited_at", models.DateTimeField(auto_now=True)),
                (
                    "editor",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="places",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="places", to="inventory.term"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("editor", "term"), name="place_once")],
            },
        ),
    ]
