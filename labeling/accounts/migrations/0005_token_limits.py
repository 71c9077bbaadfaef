import django.core.validators
from django.db import migrations, models

import labeling.accounts.models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_policies"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="token",
            options={"ordering": ["-id"]},
        ),
        migrations.AddField(
            model_name="token",
            name="calls",
            field=models.PositiveIntegerField(default=0, editable=False, help_text="In that minute."),
        ),
        migrations.AddField(
            model_name="token",
            name="minute",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="Of its last call, counted from 1970."
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="rate_limit",
            field=models.PositiveIntegerField(
                default=600000,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100000000),
                ],
                verbose_name="calls a minute",
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="scopes",
            field=models.JSONField(
                default=labeling.accounts.models.get_default_scopes,
                help_text="They narrow what the user's role allows.",
            ),
        ),
    ]
