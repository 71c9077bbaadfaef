"""The uploaded files that await confirmation."""

from django.db import models

from labeling.accounts.models import User


class Upload(models.Model):
    """An uploaded file between its preview and its import, stored in the database because web servers share no disk.

    `kind` is one of `IMPORT_KINDS`, `name` is the file name, and `options` is the result of `ImportOptions.to_dict`.
    """

    owner = models.ForeignKey(User, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=20)
    name = models.TextField()
    options = models.JSONField(default=dict)
    content = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)
