"""The crawler's shared throttles and caches, the status of sources, and the imported Curlie directory."""

from django.db import models


class Throttle(models.Model):
    """The earliest time for the next request to one host or service. All workers share it through `throttling`."""

    name = models.TextField(primary_key=True)
    free_at = models.DateTimeField(help_text="When the pause ends or, if there is a holder, when its lease expires.")
    holder = models.CharField(max_length=32, blank=True, help_text="Blank while no request is in flight.")


class SourceReport(models.Model):
    """The outcome of the latest attempt to collect from a source."""

    name = models.CharField(max_length=60, primary_key=True)
    problem = models.TextField(blank=True, help_text="Blank if it worked.")
    used_at = models.DateTimeField(auto_now=True)

    @classmethod
    def record_result(cls, name: str, problem: str = "") -> None:
        """Record that the source `name` was just used. `problem` is its error message, or "" if it worked."""
        cls.objects.update_or_create(name=name, defaults={"problem": problem})


class RobotsFile(models.Model):
    """The cached robots.txt of one origin. An empty `text` with no `problem` allows everything."""

    origin = models.TextField(primary_key=True, help_text="Scheme, host and port.")
    text = models.TextField(blank=True)
    problem = models.TextField(blank=True, help_text="Why it could not be read. Nothing may be fetched then.")
    expires_at = models.DateTimeField(db_index=True)


class Page(models.Model):
    """The cached result of fetching a URL: its text, or a problem. No crawl requests the URL before `expires_at`."""

    key = models.CharField(max_length=64, primary_key=True, help_text="A hash of the URL that was asked for.")
    url = models.TextField(help_text="Where the redirects ended.")
    problem = models.TextField(blank=True, help_text="Why there is no text.")
    title = models.TextField(blank=True)
    text = models.TextField(blank=True)
    licence = models.TextField(blank=True)
    expires_at = models.DateTimeField(db_index=True)


class DirectoryImport(models.Model):
    """One import of the Curlie dump. Searches use the latest complete import."""

    is_complete = models.BooleanField(default=False)
    site_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)


class Listing(models.Model):
    """A site that the Curlie directory lists. `text` has a full-text index."""

    imported_by = models.ForeignKey(DirectoryImport, models.DO_NOTHING, db_constraint=False, related_name="+")
    url = models.TextField()
    text = models.TextField(help_text="Its title, description and category path.")
