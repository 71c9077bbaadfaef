"""The product's settings with a temporary data directory. DATABASE_URL and REDIS_URL are honoured."""

import atexit
import os
import shutil
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["CLEARSENSE_HOME"] = tempfile.mkdtemp(prefix="clearsense-tests-")
atexit.register(shutil.rmtree, os.environ["CLEARSENSE_HOME"], ignore_errors=True)

from clearsense.settings import *  # noqa: E402, F403
from clearsense.settings import DATA_DIRECTORY, DATABASES  # noqa: E402

CONTACT = WIKIPEDIA_URL = SEARXNG_URL = ""  # web sources stay off, unless a test points them at its own server
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# A file, not memory, so that threads use SQLite's real locks.
_is_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIRECTORY / "test.sqlite3") if _is_sqlite else f"test_{os.getpid()}"}
