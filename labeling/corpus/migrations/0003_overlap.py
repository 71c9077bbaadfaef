from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0002_full_text"),
    ]

    operations = [
        migrations.AddField(
            model_name="testpart",
            name="overlap",
            field=models.PositiveIntegerField(default=0, help_text="Contexts that are training examples too."),
        ),
        migrations.AlterField(
            model_name="context",
            name="identity",
            field=models.CharField(editable=False, help_text="Unique within its term and split.", max_length=32),
        ),
    ]
