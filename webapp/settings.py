"""Django's settings. Everything that an installation changes comes from `MERCEK_*` variables."""

import re
from datetime import timedelta
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import environ

from ml.core import limits
from ml.core.context import usable_cores
from webapp import proxy
from webapp.database.configuration import database_settings
from webapp.datafolder import data_folder, prepare, secret_key
from webapp.health import logs
from webapp.storage.configuration import storage_settings

env = environ.Env()

DATA = data_folder()
prepare(DATA)
SCRATCH = DATA / "scratch"
FEATURE_CACHE = DATA / "cache"
COPIES_BYTES = int(env.float("MERCEK_COPIES_GB", default=20) * limits.GB)
CACHE_BYTES = int(env.float("MERCEK_CACHE_GB", default=20) * limits.GB)
DISK_RESERVE_BYTES = env.int("MERCEK_RESERVE_MB", default=32) * limits.MB
# Two at least, so that a short job does not wait behind a long one.
JOB_SLOTS = env.int("MERCEK_JOBS", default=max(2, usable_cores() // 4))
JOB_HOURS = env.float("MERCEK_JOB_HOURS", default=limits.JOB_HOURS)
JOB_MEMORY_GB = env.float("MERCEK_JOB_MEMORY_GB", default=0)  # 0: a share of what there is
# Longer than a write may wait for its turn.
WORKER_SILENCE_S = env.float("MERCEK_WORKER_SILENCE_S", default=45)
# How long a simulated rig outlasts its last viewer.
RIG_LINGER_S = env.float("MERCEK_RIG_LINGER_S", default=30)

# For several machines. Each is optional, and docs/deployment.md explains them.
DATABASE_URL = env.str("MERCEK_DATABASE_URL", default="")
REDIS_URL = env.str("MERCEK_REDIS_URL", default="")
S3_BUCKET = env.str("MERCEK_S3_BUCKET", default="")
S3_ENDPOINT = env.str("MERCEK_S3_ENDPOINT", default="")

SECRET_KEY = secret_key(DATA)
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("MERCEK_HOSTS", default=[])]

PUBLIC_URL = proxy.read_origin(env.str("MERCEK_URL", default=""))
PROXIES = proxy.read_networks(env.list("MERCEK_PROXIES", default=[]))
if PUBLIC_URL:
    SECURE_SSL_HOST = PUBLIC_URL.partition("://")[2]
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", SECURE_SSL_HOST))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]  # asked of each process directly
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Browsers' preload list takes whole domains, for good. That is for a domain's owner to ask.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

INSTALLED_APPS = [
    "webapp.jobs",  # first, so that its `runserver` wins
    "webapp.accounts",
    "webapp.backup",
    "webapp.crops",
    "webapp.database",
    "webapp.datasets",
    "webapp.experiments",
    "webapp.integrations",
    "webapp.maps",
    "webapp.radar",
    "webapp.rigs",
    "webapp.sharing",
    "webapp.storage",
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

MIDDLEWARE = [  # webapp.handler serves the static files
    "webapp.health.visits.noting_request",
    "django.middleware.security.SecurityMiddleware",
    "webapp.headers.SafetyHeaders",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "webapp.rates.PageRate",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "axes.middleware.AxesMiddleware",
    "webapp.sharing.middleware.Storing",
]

ROOT_URLCONF = "webapp.urls"
ASGI_APPLICATION = "webapp.asgi.application"

DATABASES = {"default": database_settings(DATABASE_URL, DATA)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": storage_settings(S3_BUCKET, S3_ENDPOINT, DATA),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_MAX_MEMORY_SIZE = limits.MB // 4
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_FIELD_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2 * limits.REQUEST_FILES
DATA_UPLOAD_MAX_NUMBER_FILES = limits.REQUEST_FILES

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [str(files("frontend") / "templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.i18n",
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "webapp.storage.views.disk_warning",
            ],
            "builtins": [
                "webapp.formatting",
                "django.templatetags.i18n",
                "django.templatetags.l10n",
                "django.templatetags.static",
            ],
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
    "DEFAULT_PARSER_CLASSES": ["webapp.rest.JsonBody"],
    "DEFAULT_THROTTLE_CLASSES": ["webapp.rates.ApiRate"],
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

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("tr", "Türkçe")]
LOCALE_PATHS = [str(files("frontend") / "locale")]
LANGUAGE_COOKIE_NAME = "mercek_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = "UTC"
LOG_STYLE = env.str("MERCEK_LOG", default="") or "quiet"
LOGGING = logs.configuration(LOG_STYLE)
