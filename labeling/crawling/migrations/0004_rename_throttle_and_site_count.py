"""Rename the model `Turn` and the field `DirectoryImport.sites`."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawling", "0003_source_report"),
    ]

    operations = [
        migrations.RenameModel(old_name="Turn", new_name="Throttle"),
        migrations.AlterField(
            model_name="throttle",
            name="free_at",
            field=models.DateTimeField(
                help_text="When the pause ends or, if there is a holder, when its lease expires."
            ),
        ),
        migrations.RenameField(model_name="directoryimport", old_name="sites", new_name="site_count"),
    ]
