from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagging", "0002_claims"),
    ]

    operations = [
        migrations.AlterField(
            model_name="part",
            name="content",
            field=models.BinaryField(
                help_text="A chunk of the file, replaced by its predictions when the part is done."
            ),
        ),
        migrations.AlterField(
            model_name="tagging",
            name="size",
            field=models.PositiveBigIntegerField(help_text="The total size of its parts, in bytes."),
        ),
    ]
