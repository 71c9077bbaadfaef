from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagging", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="part",
            name="queue",
            field=models.CharField(
                choices=[("crawl", "Collecting"), ("train", "Training"), ("tag", "Tagging")],
                default="train",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="part",
            name="started_at",
            field=models.DateTimeField(blank=True, help_text="When it was last claimed.", null=True),
        ),
        migrations.AddField(
            model_name="part",
            name="worker",
            field=models.CharField(blank=True, help_text="Who claimed it last. Blank for a command.", max_length=300),
        ),
    ]
