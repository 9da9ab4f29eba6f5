"""Pages: first start, login, one's account, people and members."""

from typing import Any
from uuid import UUID

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare

from webapp.accounts import access
from webapp.accounts.models import Member, Project, Role, Scope, Token, User
from webapp.accounts.projects import project_page
from webapp.accounts.setup import setup_token
from webapp.datasets.models import Dataset
from webapp.sharing import invitations


class NewAccountForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]


@login_not_required
@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    expected = setup_token()
    if not expected:
        return redirect("login")
    if not constant_time_compare(token, expected):
        raise Http404
    form = NewAccountForm(request.POST or None, instance=User(is_superuser=True))
    if form.is_valid():
        login(request, form.save(), "django.contrib.auth.backends.ModelBackend")
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


class Login(LoginView):
    template_name = "accounts/login.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"first_start": bool(setup_token())}


def account(request: HttpRequest) -> HttpResponse:
    tokens = Token.objects.filter(user=request.user).select_related("dataset").order_by("-created")
    datasets = access.readable(Dataset, request.user).select_related("project")
    editable = [d for d in datasets.order_by("project__name", "name") if access.may(d, Role.EDITOR)]
    context = {"tokens": tokens, "scopes": Scope.choices, "datasets": editable}
    return render(request, "accounts/account.html", context)


def people(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only an administrator manages accounts.")
    return render(request, "accounts/people.html", {"people": User.objects.order_by("username")})


def members(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    rows = Member.objects.filter(project=project).select_related("user").order_by("user__username")
    links = invitations.good(project.invitations.select_related("user")).order_by("expires")
    context = {"tab": "members", "members": rows, "roles": Role.values, "invitations": links}
    return project_page(request, "accounts/members.html", project, **context)
