from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0008_indexes_for_size"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["batch"], name="document_batch"),
        ),
    ]
