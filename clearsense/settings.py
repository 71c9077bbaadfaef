"""Django's settings, read from the environment. docs/settings.md lists the variables."""

import os
from datetime import timedelta
from typing import Any

import environ
from django.utils.csp import CSP

from clearsense import paths

env = environ.Env()

# Secret key, host names and ClearSense's own settings

DATA_DIRECTORY = paths.create_data_directory()
# Not read through `env`, which takes a value that starts with $ as the name of another variable.
ENVIRONMENT_SECRET_KEY = os.environ.get("CLEARSENSE_SECRET_KEY", "")
SECRET_KEY = ENVIRONMENT_SECRET_KEY or paths.get_or_create_secret_key(DATA_DIRECTORY)
DEBUG = False
SERVER_NAMES = env.list("CLEARSENSE_SERVER_NAMES", default=[])
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *SERVER_NAMES]
HTTPS = env.bool("CLEARSENSE_HTTPS", False)  # whether a reverse proxy terminates HTTPS in front of the server

# If set, these three override the fields of `SiteSettings` with the same names.
CONTACT = env.str("CLEARSENSE_CONTACT", "")
WIKIPEDIA_URL = env.str("CLEARSENSE_WIKIPEDIA_URL", "")
SEARXNG_URL = env.str("CLEARSENSE_SEARXNG_URL", "")

FETCHABLE_PRIVATE_HOSTS = env.list("CLEARSENSE_ALLOW_HOSTS", default=[])
MODEL_CACHE_BYTES = env.int("CLEARSENSE_MODEL_CACHE_MB", 700) * 2**20
# A worker with no heartbeat for this long counts as dead. It exceeds the timeout of SQLite's write lock.
JOB_HEARTBEAT_TIMEOUT = timedelta(seconds=45)
# How long a crawler may hold a host. It exceeds any request's duration, so only a dead crawler's lease expires.
HOST_LEASE_DURATION = timedelta(seconds=90)

# Apps, middleware, templates and static files

INSTALLED_APPS = [
    "clearsense",
    "labeling.batches",
    "labeling.accounts",
    "labeling.inventory",
    "labeling.jobs",
    "labeling.crawling",
    "labeling.corpus",
    "labeling.serving",
    "labeling.judging",
    "labeling.discovery",
    "labeling.evaluation",
    "labeling.experiments",
    "labeling.formats",
    "labeling.tagging",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "clearsense.middleware.UploadLimitMiddleware",
    "clearsense.middleware.StorageErrorMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "clearsense.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.ASSETS_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["clearsense.templatetags.clearsense"],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [paths.ASSETS_DIRECTORY / "static", ("plotly", paths.PLOTLY_DIRECTORY)]
WHITENOISE_USE_FINDERS = True  # serves the files where they are installed, so `collectstatic` is not needed
TIME_ZONE = env.str("CLEARSENSE_TIME_ZONE", "UTC")
USE_I18N = False

# Database

database: dict[str, Any]
if database_url := env.str("DATABASE_URL", ""):
    database = env.db_url_config(database_url)
else:
    database_path = paths.create_private_file(DATA_DIRECTORY / "clearsense.sqlite3")
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": database_path}
if database["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads and then writes fails at once if another process wrote in between.
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
else:
    # With TCP's default timeouts, a server that stops responding would block a thread for about 15 minutes.
    timeouts = {"connect_timeout": 3, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
    database["OPTIONS"] = timeouts | database.get("OPTIONS", {})
DATABASES = {"default": database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Authentication

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
AUTHENTICATION_BACKENDS = ["clearsense.logins.Backend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # failures from one address do not lock out the others
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_CLIENT_IP_CALLABLE = "clearsense.logins.get_client_address"
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS = ["username"]  # masked in the log, because users type passwords there by mistake
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"

# Requests and responses

DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 30_100  # a study's form has a checkbox for each term
FILE_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20  # above MAX_UPLOAD_BYTES, because every upload is read into memory anyway

# Pages load nothing from other hosts, and run no inline script or style.
SECURE_CSP: dict[str, Any] = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

if HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and preloading affect other sites and are hard to undo, so the domain's owner decides.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# Celery, with Redis as the broker if REDIS_URL is set, and otherwise the SQLite database BROKER_FILE

redis_url = env.str("REDIS_URL", "")
BROKER_FILE = None if redis_url else paths.create_private_file(DATA_DIRECTORY / "broker.sqlite3")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if redis_url:
    CELERY_BROKER_URL = redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
        "max_retries": 0,  # senders do not retry: the job is in the database, and its message is resent later
    }
else:
    CELERY_BROKER_URL = f"sqla+sqlite:///{BROKER_FILE}"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"connect_args": {"timeout": 30}}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # workers reconnect indefinitely
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# This cancels only tasks that are acknowledged late, and ClearSense has none.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_IMPORTS = ["labeling.tasks"]

# REST API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "clearsense.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["clearsense.api.permissions.HasRole"],
    "DEFAULT_PARSER_CLASSES": ["clearsense.api.parsers.MsgspecParser"],
    "DEFAULT_RENDERER_CLASSES": ["clearsense.api.renderers.MsgspecRenderer"],
    "DEFAULT_PAGINATION_CLASS": "clearsense.api.pagination.DefaultPagination",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "clearsense.api.auto_schema.ErrorResponseAutoSchema",
    "EXCEPTION_HANDLER": "clearsense.api.exceptions.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "ClearSense API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Offsets count code points, and `end` is exclusive.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # keeps enums inline; as components, those of same-named fields would collide
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

# Logging

log_level = env.str("CLEARSENSE_LOG_LEVEL", "INFO").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s[%(process)d]: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "clearsense": {"level": log_level},
        "labeling": {"level": log_level},
        "django": {"level": "ERROR"},
        "gensim": {"level": "ERROR"},
    },
}
