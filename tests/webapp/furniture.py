"""A small project with something of every kind in it, and ways to tell whether it is unchanged."""

import json
import re
from types import SimpleNamespace

from django.conf import settings

from tests.servers import picture
from webapp import store
from webapp.accounts.models import Project
from webapp.crops.models import Drawing, Station
from webapp.datasets.models import Column, Dataset, Edit, Label, Mark, Suggestion
from webapp.experiments.models import Event, Run, Sweep, TrainedModel
from webapp.maps.models import Sheet
from webapp.radar.models import Pick
from webapp.rigs.models import Rig
from webapp.sharing import archive
from webapp.sharing.tables import belonging, is_counted, keys

UUID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def furnish(ada, work):
    sent = ada.new_dataset("=1+1 <b>Tarla</b> ı")
    files = {"bare/1.png": picture(1), "full/2.png": picture(2), "broken.png": b"no picture"}
    ada.upload(sent, files)
    work()
    dataset = Dataset.objects.get(pk=sent["id"])
    project, item = dataset.project, dataset.items.earliest("name")
    ada.call("post", "runs/", dataset=sent["id"], operation="lab.count", items=[str(item.pk)])
    work()
    sweep = Sweep.objects.create(project=project, title="Sweep", varied=["seed"])
    Run.objects.update(sweep=sweep, tags=["=1+1"], note="<b>x</b>")
    run = Run.objects.get()
    Event.objects.create(run=run, kind="log", data={"message": "Said"})
    stored = {"sha256": store.keep_text("weights"), "size": 7, "synthetic": True}
    model = TrainedModel.objects.create(project=project, run=run, name="Model", **stored)
    side = {"name": "full/2.pgw", "sha256": store.keep_text("a side file")}
    dataset.items.filter(name="full/2.png").update(sides={".pgw": side})
    said = {"dataset": dataset, "column": "stage"}
    edit = Edit.objects.create(**said, user=ada.user, source="person", count=1, summary="One")
    Mark.objects.create(edit=edit, item=item, value="<b>x</b>")
    Label.objects.create(**said, item=item, value="<b>x</b>", source="person")
    Suggestion.objects.create(**said, item=item, value="=1+1", confidence=1 / 3)
    Column.objects.create(dataset=dataset, name="stage", classes=["<b>x</b>"], ordered=True)
    Drawing.objects.create(dataset=dataset, revision=2)
    Sheet.objects.create(item=item, revision=3)
    Pick.objects.create(item=item, position=0.1, unit="m", channel=0, trace=1, sample=2)
    Station.change(dataset, model=model)
    Station.new_token(dataset, ada.user)
    rig = Rig.objects.create(project=project, name="Rig", world=item, simulated=False)
    rig.new_token()
    rig.sessions.add(run)
    return SimpleNamespace(project=project, dataset=dataset, run=run, model=model, rig=rig)


def contents(project_id):
    """Each carried field of each row, with every id replaced by its row's place in its table."""
    found = belonging(Project.objects.get(pk=project_id))
    rows, places = {}, {}
    for table in filter(archive.is_carried, found):
        order = "created" if hasattr(table, "created") else "pk"
        rows[table] = list(found[table].order_by(order).values(*archive.carried_fields(table)))
        for place, row in enumerate(rows[table]):
            if is_counted(table):
                places[table, row.pop("id")] = place
            places |= {str(row[name]): f"{table} {place}" for name in {"id", "public_id"} & {*row}}
            for key in (key for key in keys(table) if is_counted(key.related_model)):
                row[key.attname] = places[key.related_model, row[key.attname]]
    return {
        table.__name__: UUID.sub(lambda id: places.get(id[0], id[0]), json.dumps(own, default=str))
        for table, own in rows.items()
    }


def stored_files():
    return {path for path in (settings.DATA / "files").rglob("*") if path.is_file()}
