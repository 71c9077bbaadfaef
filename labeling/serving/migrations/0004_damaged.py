from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("serving", "0003_policies"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="damaged",
            field=models.BooleanField(default=False, help_text="Its file was found not to match the digest."),
        ),
    ]
