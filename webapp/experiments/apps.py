from django.apps import AppConfig
from django.db.backends.signals import connection_created

from webapp.experiments import search


class Experiments(AppConfig):
    name = "webapp.experiments"

    def ready(self) -> None:
        connection_created.connect(search.teach)
