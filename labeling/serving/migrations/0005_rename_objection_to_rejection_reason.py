from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("serving", "0004_damaged"),
    ]

    operations = [
        migrations.RenameField(
            model_name="modelversion",
            old_name="objection",
            new_name="rejection_reason",
        ),
    ]
