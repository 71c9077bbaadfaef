import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0002_baseline"),
        ("serving", "0002_facts"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="system",
            field=models.CharField(
                blank=True, help_text="Instead of a version: whose answers were imported.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="answers",
            field=models.BinaryField(help_text="Packed records: context id, meaning id, confidence and share."),
        ),
        migrations.AlterField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="serving.modelversion"
            ),
        ),
    ]
