from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0006_waiting_index_covers_batch"),
    ]

    operations = [
        migrations.AddField(
            model_name="testpart",
            name="counted",
            field=models.IntegerField(default=-1),
        ),
        migrations.AddField(
            model_name="testpart",
            name="labels",
            field=models.JSONField(default=dict, help_text="Counts of its labels as of the revision `counted`."),
        ),
    ]
