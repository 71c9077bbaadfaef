from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_sitesettings_drop_noisy_sitesettings_lda_similarity_and_more"),
    ]

    operations = [
        migrations.AddField(
            model_name="sitesettings",
            name="abstains",
            field=models.BooleanField(
                default=False, help_text="Whether the default provider withholds doubtful answers."
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="error_cost",
            field=models.FloatField(default=1, help_text="What a wrong answer costs, if a right one gains 1."),
        ),
    ]
