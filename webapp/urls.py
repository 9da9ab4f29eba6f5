"""Every route. Pages only read; whatever they change, they change through the REST API."""

from django.contrib.auth import views as auth
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.http import require_GET
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from webapp.accounts import api as accounts_api
from webapp.accounts import api_tokens
from webapp.accounts import views as accounts
from webapp.accounts.models import Project
from webapp.accounts.sockets import refuse
from webapp.crops import api_regions, api_stations
from webapp.crops import views as crops
from webapp.datasets import api as datasets_api
from webapp.datasets import views as datasets
from webapp.datasets.models import Dataset
from webapp.experiments import api as runs_api
from webapp.experiments import api_catalogue, api_models, lists
from webapp.experiments import views as runs
from webapp.experiments.live import RunEvents
from webapp.health import views as health
from webapp.integrations import api as integrations_api
from webapp.integrations import views as integrations
from webapp.language import views as language
from webapp.maps import api as maps_api
from webapp.maps import views as maps
from webapp.radar import api as radar_api
from webapp.radar import views as radar
from webapp.restoration import api as restoration_api
from webapp.restoration import views as restoration
from webapp.rigs import api as rigs_api
from webapp.rigs import views as rigs
from webapp.rigs.viewers import viewer_socket
from webapp.sharing import api as sharing_api
from webapp.sharing import api_people
from webapp.sharing import views as sharing
from webapp.sweeps import api as sweeps_api
from webapp.sweeps import views as sweeps


@require_GET
def api_docs(request: HttpRequest) -> HttpResponse:
    """Wrapped, so that a visitor is sent to the login page and not answered with 401."""
    return SpectacularSwaggerSplitView.as_view()(request)


api = SimpleRouter()
api.register("users", accounts_api.Users, "user")
api.register("tokens", api_tokens.Tokens, "token")
api.register("webhooks", integrations_api.Webhooks, "webhook")
api.register("deliveries", integrations_api.Deliveries, "delivery")
api.register("projects", accounts_api.Projects, "project")
api.register("members", accounts_api.Members, "member")
api.register("invitations", api_people.Invitations, "invitation")
api.register("audit", api_people.AuditLog, "audit")
api.register("bin", sharing_api.Bin, "binned")
api.register("imports", sharing_api.Imports, "import")
api.register("datasets", datasets_api.Datasets, "dataset")
api.register("items", datasets_api.Items, "item")
api.register("uploads", datasets_api.Uploads, "upload")
api.register("operations", api_catalogue.Operations, "operation")
api.register("examples", api_catalogue.Examples, "example")
api.register("experiments", runs_api.Experiments, "experiment")
api.register("runs", runs_api.Runs, "run")
api.register("comparisons", runs_api.Comparisons, "comparison")
api.register("sweeps", sweeps_api.Sweeps, "sweep")
api.register("studies", sweeps_api.Studies, "study")
api.register("reproductions", sweeps_api.Reproductions, "reproduction")
api.register("models", api_models.Models, "model")
api.register("regions", api_regions.Drawings, "drawing")
api.register("stations", api_stations.Stations, "station")
api.register("radargrams", radar_api.Radargrams, "radargram")
api.register("picks", radar_api.Picks, "pick")
api.register("scenes", radar_api.Scenes, "scene")
api.register("sheets", maps_api.Sheets, "sheet")
api.register("systems", maps_api.Systems, "system")
api.register("pictures", restoration_api.Pictures, "picture")
api.register("restorations", restoration_api.Restorations, "restoration")
api.register("rigs", rigs_api.Rigs, "rig")

handler404 = "webapp.rest.not_found"
handler500 = "webapp.outages.server_error"
urlpatterns = [
    path("", lists.home, name="home"),
    path("search/", lists.search, name="search"),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", health.Metrics.as_view(), name="system-metrics"),
    path("system/", health.page, name="system-page"),
    path("api/v1/system/", health.System.as_view(), name="system-status"),
    path("setup/<str:token>/", accounts.setup, name="setup"),
    path("language/", language.choose, name="language"),
    path("language.js", language.catalogue, name="language-script"),
    path("login/", accounts.Login.as_view(), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("account/", accounts.account, name="account"),
    path("webhooks/", integrations.webhooks, name="webhooks"),
    path("people/", accounts.people, name="people"),
    path("projects/<uuid:pk>/", datasets.datasets, name="project"),
    path("projects/<uuid:pk>/runs/", lists.runs, name="runs"),
    path("projects/<uuid:pk>/sweeps/", sweeps.sweeps, name="project-sweeps"),
    path("projects/<uuid:pk>/models/", runs.models, name="models"),
    path("projects/<uuid:pk>/rigs/", rigs.rigs, name="rigs"),
    path("rigs/<uuid:pk>/", rigs.console, name="console"),
    path("projects/<uuid:pk>/members/", accounts.members, name="members"),
    path("projects/<uuid:pk>/bin/", sharing.bin_page, name="project-bin"),
    path("projects/<uuid:pk>/log/", sharing.log_page, name="project-log"),
    path("bin/", sharing.bin_page, name="bin"),
    path("log/", sharing.log_page, name="log"),
    path("import/", sharing.import_page, name="import-page"),
    path("join/<str:token>/", sharing.join, name="join"),
    path("datasets/<uuid:pk>/", datasets.dataset, name="dataset"),
    path("datasets/<uuid:pk>/label/", datasets.labeller, name="dataset-labeller"),
    path("datasets/<uuid:pk>/run/<str:operation>/", runs.new_run, {"on": Dataset}, "dataset-run"),
    path("projects/<uuid:pk>/run/<str:operation>/", runs.new_run, {"on": Project}, "project-run"),
    path("datasets/<uuid:pk>/regions/", crops.editor, name="drawing-page"),
    path("datasets/<uuid:pk>/scene/", radar.new_scene, name="dataset-scene"),
    path("scenes/<uuid:pk>/", radar.editor, name="scene-page"),
    path("radargrams/<uuid:pk>/", radar.viewer, name="radargram-page"),
    path("sheets/<uuid:pk>/", maps.editor, name="sheet-page"),
    path("sheets/<uuid:pk>/report/", maps.report, name="sheet-report"),
    path("pictures/<uuid:pk>/", restoration.viewer, name="picture-page"),
    path("runs/<uuid:pk>/", runs.run, name="run"),
    path("models/<uuid:pk>/", runs.model, name="model"),
    path("compare/", runs.comparison, name="compare"),
    path("sweeps/<uuid:pk>/", sweeps.sweep, name="sweep-page"),
    path("studies/<str:study>/", sweeps.study, name="study"),
    path("api/v1/", include(api.urls)),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", api_docs, name="api-docs"),
]

websocket_urlpatterns = [
    path("ws/runs/<uuid:pk>/", RunEvents.as_asgi(), name="run-events"),
    path("ws/rigs/<uuid:pk>/", viewer_socket, name="rig-socket"),  # type: ignore[arg-type]
    re_path("", refuse),  # type: ignore[arg-type]
]
