"""Environment variables that onnxruntime and the Hugging Face client read when they are imported.

Only this package imports those libraries, so the settings cover the server, workers, commands and library users.
"""

import os

MAX_HUB_TIMEOUT_SECONDS = 86_400


def configure_libraries() -> None:
    """Switch off telemetry, and cap the hub client's timeouts at `MAX_HUB_TIMEOUT_SECONDS`."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Set-ups behind a hub mirror use huge values to mean "no timeout". Above 24 days they overflow `poll` in httpcore2,
    # and every download fails. The variables override the client's arguments, so they are capped here.
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        timeout = os.environ.get(name, "")
        if timeout.isdecimal() and int(timeout) > MAX_HUB_TIMEOUT_SECONDS:
            os.environ[name] = str(MAX_HUB_TIMEOUT_SECONDS)
