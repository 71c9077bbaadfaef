import django.core.validators
from django.db import migrations, models

import labeling.accounts.models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="sitesettings",
            name="contact",
            field=models.CharField(
                blank=True,
                max_length=200,
                validators=[
                    django.core.validators.RegexValidator(
                        "^(?=[ -~]+\\Z).*(\\S@\\S+\\.\\S|https?://\\S)",
                        "Give an email address or a web address, in plain letters.",
                    )
                ],
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="learn_per_hour",
            field=models.PositiveIntegerField(
                default=0,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1000),
                ],
                verbose_name="unknown terms learned on the fly each hour",
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="natural_contexts",
            field=models.PositiveIntegerField(
                default=20,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1000),
                ],
                verbose_name="test contexts from the natural sample for each term",
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="searxng_url",
            field=models.CharField(
                blank=True,
                max_length=500,
                validators=[
                    django.core.validators.RegexValidator(
                        "^https?://[^\\s/]+\\S*\\Z", "Give an address that starts with http:// or https://."
                    )
                ],
                verbose_name="SearXNG URL",
            ),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="sources",
            field=models.JSONField(blank=True, default=labeling.accounts.models.get_default_sources),
        ),
        migrations.AddField(
            model_name="sitesettings",
            name="wikipedia_url",
            field=models.CharField(
                blank=True,
                max_length=500,
                validators=[
                    django.core.validators.RegexValidator(
                        "^https?://[^\\s/]+\\S*\\Z", "Give an address that starts with http:// or https://."
                    )
                ],
                verbose_name="Wikipedia URL",
            ),
        ),
    ]
