import hashlib
import itertools

from django.conf import settings

from ml.formats.pyramid import pyramid_folder
from tests.servers import picture
from tests.webapp.furniture import contents, stored_files
from webapp import store
from webapp.datasets.models import Item
from webapp.experiments import queue, trained
from webapp.experiments.models import Run
from webapp.sharing import disk
from webapp.sharing.models import Binned, CutLink

KINDS = ("dataset", "run", "model")


def restore(caller, kind, status=200):
    return caller.call("post", f"bin/{Binned.objects.get(kind=kind).pk}/restore/", status)


def empty(caller, **where):
    return caller.call("post", "bin/empty/", **where)["freed_bytes"]


def is_stored(content):
    return store.local_path(hashlib.sha256(content).hexdigest()).exists()


def test_things_vanish_and_come_back_whole_in_any_order(furnished, ada):
    before = contents(furnished.project.pk)
    for order in itertools.permutations(KINDS):
        for kind in order:
            pk = getattr(furnished, kind).pk
            ada.call("delete", f"{kind}s/{pk}/")
            assert ada.call("get", f"{kind}s/")["results"] == []
            assert ada.get(f"/{kind}s/{pk}/").status_code == 404
        assert ada.call("get", "items/")["count"] == ada.call("get", "picks/")["count"] == 0
        for kind in KINDS:
            restore(ada, kind)
        assert contents(furnished.project.pk) == before, order
    assert not CutLink.objects.exists() and not Binned.objects.exists()


def test_a_project_comes_back_with_its_members_and_its_own_bin(furnished, ada, sign_in):
    pk = furnished.project.pk
    editor, before = sign_in("eda").joins(pk, "editor"), contents(pk)
    editor.call("delete", f"datasets/{furnished.dataset.pk}/")
    editor.call("post", "bin/empty/", 403, project=str(pk))
    editor.call("delete", f"bin/{Binned.objects.get().pk}/", 403)
    ada.call("delete", f"projects/{pk}/")
    assert ada.call("get", "projects/")["count"] == editor.call("get", "bin/")["count"] == 0
    restore(editor, "project", 404)
    empty(editor)
    restore(ada, "project")
    restore(editor, "dataset")
    assert contents(pk) == before
    assert all(store.local_path(item.sha256).exists() for item in Item.objects.all())


def test_a_running_job_is_stopped_by_the_bin(furnished, ada, worker):
    url = f"runs/{ada.submit({'id': str(furnished.dataset.pk)})['id']}/"
    running = queue.claim(worker.id)
    ada.call("delete", url)
    restore(ada, "run")
    assert not queue.held(running).exists() and ada.call("get", url)["state"] == "cancelled"


def test_emptying_frees_all_that_nothing_kept_needs(furnished, ada, work):
    shared, alone = picture(3), picture(4)
    ada.upload({"id": str(furnished.dataset.pk)}, {"3.png": shared, "4.png": alone})
    other = ada.new_dataset("Other")
    ada.upload(other, {"same.png": shared})
    work()
    caches = {}
    for name in ("3.png", "4.png"):
        sha256 = Item.objects.get(name=name).sha256
        tiles = pyramid_folder(settings.FEATURE_CACHE, "tiles", sha256)
        tiles.mkdir(parents=True, exist_ok=True)
        caches[name] = [tiles / "0-0-0.jpg", tiles.with_suffix(".npy")]
        for path in caches[name]:
            path.write_bytes(b"x")
        caches[name].append(settings.DATA / "files" / store.thumbnail_key(sha256))
    ada.call("delete", f"datasets/{furnished.dataset.pk}/")
    empty(ada, project=other["project"])
    assert is_stored(alone)  # it can still be restored

    assert empty(ada, project=str(furnished.project.pk)) > len(alone)
    assert [is_stored(picture(shade)) for shade in (1, 2, 3, 4)] == [True, False, True, False]
    assert [[path.exists() for path in own] for own in caches.values()] == [[True] * 3, [False] * 3]
    again = ada.call("post", f"runs/{furnished.run.pk}/again/")
    work()
    assert Run.objects.get(pk=again["id"]).state == "succeeded" and is_stored(b"weights")

    for pk in (furnished.project.pk, other["project"]):
        ada.call("delete", f"projects/{pk}/")
    empty(ada)
    assert [path for path in stored_files() if "parts" not in path.parts] == []


def test_bytes_that_are_being_stored_again_outlast_emptying(furnished, ada, work, monkeypatch):
    """Each is emptied between the storing of a file and the commit of its row."""
    project = str(furnished.project.pk)

    def after(module, name):
        real = getattr(module, name)

        def then_empty(*args):
            answer = real(*args)
            ada.call("post", "bin/empty/", project=project)
            return answer

        monkeypatch.setattr(module, name, then_empty)

    ada.call("delete", f"datasets/{furnished.dataset.pk}/")
    other = ada.new_dataset("Other")
    ada.upload(other, {"same.png": picture(2)})
    after(store, "put")
    work()
    assert is_stored(picture(2))
    assert ada.get(f"/api/v1/items/{Item.objects.get().pk}/thumbnail/").status_code == 200
    monkeypatch.undo()
    after(trained, "from_run")
    run = ada.submit(other)
    work()
    outputs = Run.objects.get(pk=run["id"]).outputs.values()
    assert outputs and all(store.local_path(file["sha256"]).exists() for file in outputs)


def test_what_was_held_back_is_freed_afterwards(transactional_db):
    with store.storing():
        path = store.local_path(store.keep_text("never committed"))
        disk.free()
        assert path.exists()
    disk.finish_freeing()
    assert not path.exists()
