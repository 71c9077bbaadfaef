"""Loading the demo sample, through the same import and jobs as real data."""

from pathlib import Path

from labeling.accounts.services import update_site_settings
from labeling.corpus.models import LOCAL_SOURCE_NAME, Document
from labeling.formats.services import import_path
from labeling.inventory.models import Term
from labeling.workflows.jobs import start_jobs

DEMO_DIRECTORY = Path(__file__).parent


def load_demo_if_empty() -> bool:
    """Import the sample and queue its jobs, unless there are terms or documents. Return whether it was imported."""
    if Term.objects.exists() or Document.objects.exists():
        return False
    import_path("terms", DEMO_DIRECTORY / "terms.csv")
    import_path("documents", DEMO_DIRECTORY / "documents.jsonl")
    update_site_settings(has_demo=True)
    start_jobs("collect and train", Term.objects.all(), source=LOCAL_SOURCE_NAME)
    return True
