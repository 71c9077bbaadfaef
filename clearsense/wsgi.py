"""The WSGI application. Importing this module also starts the background threads of a web process."""

import atexit
import gc
import os
import time

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clearsense.settings")
django.setup(set_prefix=False)

# Models can be imported only after `django.setup`.
from clearsense.wsgi_handler import FastPathHandler  # noqa: E402
from labeling.accounts.throttling import SYNCHRONIZE_INTERVAL_SECONDS, rate_limiter  # noqa: E402
from labeling.jobs.periodic import start_periodic_thread  # noqa: E402
from labeling.serving.model_cache import preload_encoders  # noqa: E402

PRELOAD_INTERVAL_SECONDS = 5
EXIT_DELAY_SECONDS = 0.2

application = FastPathHandler()
gc.freeze()  # otherwise every full garbage collection would traverse all the objects that the imports created
start_periodic_thread(rate_limiter.synchronize_counts, SYNCHRONIZE_INTERVAL_SECONDS)
start_periodic_thread(preload_encoders, PRELOAD_INTERVAL_SECONDS)
# granian's threads abort the process if the interpreter shuts down before they have ended.
atexit.register(time.sleep, EXIT_DELAY_SECONDS)
