from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crawling", "0002_directory_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="SourceReport",
            fields=[
                ("name", models.CharField(max_length=60, primary_key=True, serialize=False)),
                ("problem", models.TextField(blank=True, help_text="Blank if it worked.")),
                ("used_at", models.DateTimeField(auto_now=True)),
            ],
        ),
    ]
