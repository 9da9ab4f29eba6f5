"""The one-time link that creates the first administrator."""

from django.urls import reverse
from django.utils.crypto import salted_hmac

from webapp.accounts.models import User


def setup_token() -> str | None:
    """The link's secret, the same in every process, or None once anyone has an account."""
    if User.objects.exists():
        return None
    return salted_hmac("mercek.setup", "", algorithm="sha256").hexdigest()[:32]


def setup_path() -> str | None:
    token = setup_token()
    return token and reverse("setup", args=[token])
