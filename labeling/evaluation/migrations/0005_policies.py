from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0004_dashboards"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="microseconds",
            field=models.FloatField(help_text="The mean time for one prediction at a time.", null=True),
        ),
    ]
