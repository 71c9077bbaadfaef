from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("serving", "0002_facts"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="objection",
            field=models.TextField(blank=True, help_text="Why it did not go live when it was trained."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="live",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="trained_on",
            field=models.JSONField(
                default=dict, help_text="Counts of its data, its commonest meaning and its settings."
            ),
        ),
    ]
