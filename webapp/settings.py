"""Django's settings. Everything that an installation changes comes from `MERCEK_*` variables."""

import os
from datetime import timedelta
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import environ

from ml.core import limits
from ml.core.context import usable_cores
from webapp.datafolder import data_folder, prepare

env = environ.Env()

DATA = data_folder()
prepare(DATA)
SCRATCH = DATA / "scratch"
FEATURE_CACHE = DATA / "cache"
# Two at least, so that a short job does not wait behind a long one.
JOB_SLOTS = env.int("MERCEK_JOBS", default=max(2, usable_cores() // 4))
# How long a simulated rig outlasts its last viewer.
RIG_LINGER_S = env.float("MERCEK_RIG_LINGER_S", default=30)

# For several machines. Each is optional, and docs/deployment.md explains them.
DATABASE_URL = env.str("MERCEK_DATABASE_URL", default="")
REDIS_URL = env.str("MERCEK_REDIS_URL", default="")
S3_BUCKET = env.str("MERCEK_S3_BUCKET", default="")
S3_ENDPOINT = env.str("MERCEK_S3_ENDPOINT", default="")

SECRET_KEY = os.environ.get("MERCEK_SECRET_KEY") or (DATA / "secret-key").read_text()
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("MERCEK_HOSTS", default=[])]

INSTALLED_APPS = [
    "webapp.jobs",  # first, so that its `runserver` wins
    "webapp.accounts",
    "webapp.crops",
    "webapp.datasets",
    "webapp.experiments",
    "webapp.integrations",
    "webapp.maps",
    "webapp.radar",
    "webapp.rigs",
    "webapp.sharing",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "webapp.headers.SafetyHeaders",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "axes.middleware.AxesMiddleware",
    "webapp.sharing.middleware.Storing",
]

ROOT_URLCONF = "webapp.urls"
ASGI_APPLICATION = "webapp.asgi.application"

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA / "mercek.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL",
        },
    }
}
if DATABASE_URL:
    DATABASES["default"] = env.db_url_config(DATABASE_URL)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": {"BACKEND": "webapp.store.AtomicStorage", "OPTIONS": {"location": DATA / "files"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_MAX_MEMORY_SIZE = limits.MB // 4
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2 * limits.REQUEST_FILES
DATA_UPLOAD_MAX_NUMBER_FILES = limits.REQUEST_FILES

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [str(files("frontend") / "templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
            ],
            "builtins": ["webapp.formatting", "django.templatetags.static"],
        },
    }
]
STATIC_URL = "/static/"
# Found and not imported: django-leaflet reads these settings as it loads.
_LEAFLET = Path(getattr(find_spec("leaflet"), "origin", "")).parent
STATICFILES_DIRS = [
    str(files("frontend") / "static"),
    ("plotly", str(files("plotly") / "package_data")),
    ("leaflet", str(_LEAFLET / "static" / "leaflet")),
]
SERVESTATIC_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Cookies are shared between ports, so the usual names would clash with other local Django sites.
SESSION_COOKIE_NAME = "mercek_session"
CSRF_COOKIE_NAME = "mercek_csrf"

AXES_FAILURE_LIMIT = limits.LOGIN_TRIES
AXES_COOLOFF_TIME = timedelta(minutes=limits.LOGIN_PAUSE_MINUTES)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False

KNOX_TOKEN_MODEL = "accounts.Token"
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None, "TOKEN_MODEL": KNOX_TOKEN_MODEL}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "webapp.accounts.tokens.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "webapp.rest.AnyAccept",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "webapp.rest.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "webapp.rest.explain_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Mercek",
    "DESCRIPTION": "Send an API token in the header `Authorization: Bearer TOKEN`.",
    "VERSION": version("mercek"),
    "OAS_VERSION": "3.1.0",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "ENUM_NAME_OVERRIDES": {
        "DeliveryState": "webapp.integrations.models.DeliveryState",
        "ImportState": "webapp.sharing.models.ImportState",
        "RunState": "webapp.experiments.models.RunState",
        "UploadState": "webapp.datasets.models.UploadState",
    },
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "webapp.rest.document_errors",
        "webapp.experiments.parameters.document_parameters",
        "webapp.crops.api_regions.document_regions",
        "webapp.maps.serializers.document_sheet",
        "webapp.radar.serializers.document_scene",
        "webapp.rigs.serializers.document_messages",
    ],
}

TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"level": "WARNING"}, "django.request": {"level": "ERROR"}},
}
