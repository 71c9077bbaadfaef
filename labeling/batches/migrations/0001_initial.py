import time

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigIntegerField(default=time.time_ns, primary_key=True, serialize=False)),
            ],
        ),
    ]
