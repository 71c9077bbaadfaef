import django.core.validators
from django.db import migrations, models

import labeling.accounts.models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_web_sources"),
    ]

    operations = [
        migrations.AddField(
            model_name="sitesettings",
            name="drop_noisy",
            field=models.BooleanField(default=False, verbose_name="drop noisy documents"),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="lda_similarity",
            field=models.CharField(
                choices=[("cosine", "Cosine"), ("kl", "Kullback-Leibler")],
                default="cosine",
                max_length=10,
                verbose_name="LDA similarity",
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="lda_topics",
            field=models.PositiveIntegerField(
                default=20,
                validators=[django.core.validators.MinValueValidator(2), django.core.validators.MaxValueValidator(200)],
                verbose_name="LDA topics",
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="stop_list",
            field=models.TextField(blank=True, max_length=20000, verbose_name="Duluth stop list"),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="voters",
            field=models.JSONField(default=labeling.accounts.models.get_default_voters),
        ),
    ]
