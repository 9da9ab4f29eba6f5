"""What must be the same on SQLite and PostgreSQL. `tests.on_postgres` runs it on the second."""

import math
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F

from tests.many_runs import add_runs
from tests.servers import picture
from webapp.accounts.models import Member, Project, User
from webapp.crops.photos import photos_of
from webapp.database import writing
from webapp.datasets import selection
from webapp.datasets.models import Dataset, Item
from webapp.experiments.models import Event, Metric, Run


@pytest.fixture
def project(db):
    return Project.objects.create(name="Field")


@pytest.fixture
def run(project):
    return add_runs(project.pk, [1])[0]


def add_items(project, facts_by_name):
    dataset = Dataset.objects.create(project=project, name="Photos")
    for name, facts in facts_by_name.items():
        Item.objects.create(dataset=dataset, name=name, size=1, **{"kind": "image"} | facts)
    return dataset


def test_json_keeps_its_order_and_its_numbers(run):
    params = {"zebra": 1.0, "a": 1e100, "mm": {"y": -0.0, "x": 2**70}, "ş": "😀 \\u0000 NaN"}
    Run.objects.update(params=params)
    assert repr(Run.objects.get().params) == repr(params)


def test_what_one_database_cannot_hold_is_stored_alike(run):
    Run.objects.update(error="a\0b\udc80", params={"k\0": ["\ud800", math.nan, -math.inf]})
    stored = Run.objects.get(params__has_key="k\ufffd")
    assert stored.error == "a\ufffdb\ufffd"
    assert stored.params == {"k\ufffd": ["\ufffd", None, None]}
    long = {"run": run, "name": "m", "title": "t" * 300, "value": math.inf, "low": math.nan}
    Metric.objects.bulk_create([Metric(**long), Metric(**long)])
    rows = Metric.objects.filter(name="m").values_list("title", "value", "low")
    assert list(rows) == [("t" * 300, math.inf, None)] * 2


def test_odd_requests_are_refused_or_find_nothing(ada):
    for name in ("a\0", "\ud800", "n" * 201):
        ada.call("post", "projects/", 400, name=name)
    dataset = ada.new_dataset()
    ada.call("post", "uploads/", 400, dataset=dataset["id"], name="a.png", size=2**70)
    for address in ("/search/?q=%00", "/log/?action=%00", f"/api/v1/runs/?page={2**70}"):
        assert ada.get(address).status_code < 500


def test_text_sorts_by_code_point_and_the_undated_come_first(project):
    names = ["b", "Z", "ş", "_", "a b", "ab", "İ"]
    dated = {"A": {"time": datetime(2024, 5, 1, tzinfo=UTC)}}
    dataset = add_items(project, {name: {} for name in names} | dated)
    assert [item.name for item in selection.select(dataset, "stage")] == [*sorted(names), "A"]


def test_case_is_disregarded_alike(project):
    User.objects.create(username="şule")
    found = [User.objects.filter(username__iexact=name).exists() for name in ("şULE", "Şule")]
    assert found == [True, False]
    listing = {"kind": "regions", "info": {"masks": ["ŞERİT (1).png"]}}
    dataset = add_items(project, {"a/şerİt (1).PNG": {}, "photo.png": {}, "roi.csv": listing})
    assert [item.name for item in photos_of(dataset)] == ["photo.png"]


def test_a_query_may_have_more_than_65535_parameters(run):
    assert Metric.objects.filter(id__in=range(-70_000, 0)).count() == 0


def test_a_label_table_may_have_a_long_cell_but_no_endless_heading(ada, work):
    noise, dataset = random.Random(0).randbytes(3000).hex(), ada.new_dataset()
    table = f"file,notes,site\na.png,{noise},{noise}"
    ada.upload(dataset, {"a.png": picture(), "labels.csv": table.encode()})
    work()
    assert Item.objects.get(name="a.png").columns["notes"] == noise
    ada.upload(dataset, {"labels.csv": f"file,{noise}\na.png,x".encode()})
    work()
    assert "Shorten it" in Dataset.objects.get().label_error


def test_a_caught_error_spoils_only_its_own_block(transactional_db, project):
    with transaction.atomic():
        with pytest.raises(IntegrityError), transaction.atomic():
            Project.objects.create(pk=project.pk)
        Project.objects.update(name="Kept")
    assert Project.objects.get().name == "Kept"


@pytest.fixture(params=["threads", "processes"])
def race(request, transactional_db, monkeypatch):
    """Calls the functions at once. Without the threads' own queue, they race as processes do."""
    if request.param == "processes":
        monkeypatch.setattr(writing, "_turn", threading.Semaphore(100))

    def run_all(*functions):
        start = threading.Barrier(len(functions))

        def call(function):
            start.wait()
            try:
                return function()
            finally:
                connection.close()

        with ThreadPoolExecutor(len(functions)) as threads:
            return list(threads.map(call, functions))

    return run_all


def test_no_write_comes_between_a_blocks_read_and_its_write(race, project):
    @transaction.atomic
    def in_a_block():
        number = Project.objects.get().last_run_number
        time.sleep(0.005)
        Project.objects.update(last_run_number=number + 1)

    def alone():
        for _ in range(3):
            time.sleep(0.002)
            assert Project.objects.update(last_run_number=F("last_run_number") + 1) == 1

    race(*[in_a_block, alone] * 12)  # more than a process has connections
    assert Project.objects.get().last_run_number == 48


def test_a_cursor_passes_no_event_that_is_committed_later(race, run):
    def add(pause_s):
        with transaction.atomic():
            Event.objects.create(run=run, kind="log", data={})
            time.sleep(pause_s)

    def follow():
        seen = [0]
        while len(seen) <= 4:
            total = Event.objects.count()
            seen += (
                Event.objects.filter(id__gt=seen[-1]).order_by("id").values_list("id", flat=True)
            )
            assert len(seen) > total
        return seen[1:]

    writers = [lambda n=n: time.sleep(n / 200) or add(0.04 - n / 100) for n in range(4)]
    assert len(race(follow, *writers)[0]) == 4


def test_two_owners_who_leave_at_once_leave_an_owner(race, project, sign_in, monkeypatch):
    from webapp.accounts import api

    owners = [sign_in(name).joins(project.pk, "owner") for name in ("ada", "bob")]
    monkeypatch.setattr(api.invitations, "forget_ended", lambda: time.sleep(0.05))
    leaving = [(one, Member.objects.get(user=one.user).pk) for one in owners]
    answers = race(*(lambda p=p: p[0].delete(f"/api/v1/members/{p[1]}/") for p in leaving))
    assert sorted(answer.status_code for answer in answers) == [204, 400]


def test_a_moment_sees_no_later_change_and_holds_no_writer_up(transactional_db, project):
    with writing.one_moment(), ThreadPoolExecutor(1) as other:
        assert Project.objects.get().name == "Field"
        other.submit(lambda: (Project.objects.update(name="New"), connection.close())).result()
        assert Project.objects.get().name == "Field"
    assert Project.objects.get().name == "New"
