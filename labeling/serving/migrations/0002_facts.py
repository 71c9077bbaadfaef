from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("serving", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="facts",
            field=models.JSONField(blank=True, default=dict, help_text="Its encoder, or a warning."),
        ),
    ]
