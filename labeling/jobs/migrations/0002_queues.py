import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="worker",
            options={"ordering": ["id"]},
        ),
        migrations.AddField(
            model_name="job",
            name="notes",
            field=models.TextField(blank=True, help_text="What came of its step in an earlier queue."),
        ),
        migrations.AddField(
            model_name="job",
            name="queue",
            field=models.CharField(
                choices=[("crawl", "Collecting"), ("train", "Training"), ("tag", "Tagging")],
                default="train",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="worker",
            field=models.CharField(blank=True, help_text="Who claimed it last. Blank for a command.", max_length=300),
        ),
        migrations.AddField(
            model_name="worker",
            name="queues",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="worker",
            name="slots",
            field=models.PositiveSmallIntegerField(default=1, help_text="How much it runs at once."),
        ),
        migrations.AddField(
            model_name="worker",
            name="started_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="job",
            name="started_at",
            field=models.DateTimeField(blank=True, help_text="When it was last claimed.", null=True),
        ),
    ]
