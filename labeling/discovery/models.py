"""The candidate meanings that discovery proposes."""

from django.db import models

from labeling.inventory.models import Term


class Candidate(models.Model):
    """A proposed meaning of a term, which an admin can adopt. `ticked` marks the recommended ones."""

    term = models.ForeignKey(Term, models.CASCADE, related_name="candidates")
    name = models.TextField()
    description = models.TextField(blank=True)
    link = models.TextField(blank=True)
    seed_phrases = models.JSONField(default=list)
    examples = models.JSONField(default=list, help_text="Typical contexts.")
    origins = models.JSONField(default=list, help_text="Wikipedia, WordNet or a cluster of mentions.")
    uses = models.PositiveIntegerField(default=0, help_text="Pages that link to it, or mentions in its cluster.")
    ticked = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
