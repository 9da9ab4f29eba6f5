"""Reports, spreadsheets, and the commands that repeat a run."""

import csv
import io
import json
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import openpyxl
import pytest

from ml.core import limits
from ml.core.result import Table
from ml.core.runner import SHOWN_ROWS, write_rows
from ml.formats.inputs import gather
from ml.formats.spreadsheets import xlsx_bytes
from tests.servers import picture, user_environment
from webapp import store
from webapp.experiments.models import Run
from webapp.experiments.repeating import pinned_files
from webapp.reports import tables
from webapp.reports.freezing import frozen

FORMULA, MARKUP = "=1+1", "<b>x</b>"
COLUMN = "it's $(the) ışık"
LABELS = {f"{n} 'a'.png": [FORMULA, MARKUP][n % 2] for n in range(12)}


@pytest.fixture(autouse=True)
def written_here(monkeypatch):
    """The browser test covers the process that writes workbooks."""
    monkeypatch.setattr(tables._writer, "call", lambda function, *args: function(*args))


@pytest.fixture
def dataset(transactional_db, ada, work):
    dataset = ada.new_dataset(f"{MARKUP} 'so' $HOME")
    rows = io.StringIO()
    csv.writer(rows).writerows([("file", COLUMN), *LABELS.items()])
    photos = {name: picture(n + 200 * (n % 2)) for n, name in enumerate(LABELS)}
    ada.upload(dataset, photos | {"labels.csv": rows.getvalue().encode()})
    work()
    return dataset


@pytest.fixture
def train(ada, dataset, work):
    def train(neighbours=1):
        settings = {"method": "paper", "classifier": "knn", "neighbours": neighbours}
        run = ada.submit(dataset, "crops.train", label=COLUMN, **settings)
        work()
        run = ada.call("patch", f"runs/{run['id']}/", tags=[FORMULA, MARKUP], note=MARKUP)
        assert run["state"] == "succeeded", run["error"]
        return run

    return train


def cells_of(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    return [cell for sheet in book for row in sheet.iter_rows() for cell in row]


def test_labels_stay_text_in_pages_plots_reports_and_spreadsheets(ada, dataset, train):
    run, other = train(), train(3)
    both, project = f"?run={run['id']}&run={other['id']}", run["project"]
    plotted = [f"/runs/{run['id']}/", f"/compare/{both}"]
    plotted += [f"/api/v1/runs/{run['id']}/report/", f"/api/v1/comparisons/report/{both}"]
    listing = ["/", f"/search/?q={MARKUP}", f"/projects/{project}/runs/", f"/projects/{project}/"]
    listing += [f"/datasets/{dataset['id']}/", f"/models/{run['model']}/"]
    for url in plotted + listing:
        page = ada.get(url).content.decode()
        assert MARKUP not in page and "&lt;b&gt;x&lt;/b&gt;" in page, url
        # Plotly renders markup, so its labels must still be escaped once the JSON is read.
        scripts = re.findall('<script type="application/json">(.*?)</script>', page)
        plots = " ".join(str(json.loads(script)["data"]) for script in scripts if url in plotted)
        assert MARKUP not in plots and (MARKUP in unescape(plots)) == (url in plotted), url

    count = len(Run.objects.get(pk=run["id"]).result()["tables"])
    for path in (f"runs/{run['id']}/tables/{count}/", "runs/spreadsheet/"):
        rows = csv.reader(io.StringIO(ada.download(path)[1].decode("utf-8-sig")))
        texts = [text for row in rows for text in row]
        assert MARKUP in texts and any(text.startswith(f"'{FORMULA}") for text in texts)
        assert not any(text.startswith("=") for text in texts)
    for path in (f"runs/{run['id']}/workbook/", "runs/spreadsheet/?form=xlsx"):
        cells = cells_of(ada.download(path)[1])
        assert {c.data_type for c in cells if str(c.value).startswith(FORMULA)} == {"s"}
        assert {MARKUP, run["metrics"]["accuracy"]} <= {cell.value for cell in cells}


def test_a_report_keeps_the_content_of_a_page_and_nothing_that_needs_the_server():
    page = """<title>A &amp; B</title><nav>Menu</nav><main><h1><a href="/x">A &lt;i&gt;</a></h1>
    <form><p>Token</p><input name="a"></form><a class="button" href="/y">Go</a><p hidden>No</p>
    <details><img src="/one" alt='"'><img src="/gone"></details><script src="/a.js"></script>
    <script type="application/json">{"a": "&"}</script></main><p>After</p>"""
    title, content = frozen(page, {"/one": "data:,1"}.get)
    assert title == "A & B"
    assert re.sub(r"\n *", "", content) == (
        '<h1><a>A &lt;i&gt;</a></h1><details open=""><img alt="&quot;" src="data:,1"><img>'
        '</details><script type="application/json">{"a": "&"}</script>'
    )


def test_a_long_table_comes_whole_with_numbers_as_numbers_and_text_as_text(db):
    rows = [[f"{n:03}", n / 7, FORMULA, None if n % 2 else n] for n in range(SHOWN_ROWS + 20)]
    table, text = Table("long", "Long", ["plot", "value", "label", "count"], rows), io.StringIO()
    write_rows(table, text)
    run = Run(outputs={"long.csv": {"sha256": store.keep_text(text.getvalue())}})
    shown = vars(table) | {"rows": rows[:SHOWN_ROWS], "row_count": len(rows)}
    assert tables.whole(run, shown) == table


def test_a_workbook_takes_any_name_and_text():
    odd = Table("a/b: " + "c" * 40, "", ["#N/A"], [["bell\x07"], [float("inf")]])
    cells = cells_of(xlsx_bytes([odd, odd]))
    assert [(c.value, c.data_type) for c in cells] == [
        (t, "s") for t in ("#N/A", "bell", "inf")
    ] * 2


def test_a_workbook_that_is_too_large_points_to_the_csv(ada, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", -1)
    assert "CSV" in ada.call("get", "runs/spreadsheet/", 400, form="xlsx")["detail"]


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")  # this server is WSGI
def test_the_commands_that_a_run_shows_repeat_it(ada, dataset, train, work, live_server, tmp_path):
    token = ada.call("post", "tokens/", name="shell")["token"]
    environment = user_environment(MERCEK_TOKEN=token, no_proxy="*")
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"

    def shown(run):
        page = ada.get(f"/runs/{run['id']}/", headers={"host": live_server.url.split("/")[2]})
        return [unescape(t) for t in re.findall('typed">(.*?)</pre>', page.text, re.DOTALL)]

    def shell(command):
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    first = train()
    ada.call("patch", f"models/{first['model']}/", name="../a model")
    applied = ada.submit(dataset, "crops.predict", model=first["model"])
    work()
    for run, table in ((first, "scored.csv"), (applied, "predictions.csv")):
        expected = ada.download(f"runs/{run['id']}/files/{table}/")[1]
        command, *calls = shown(run)
        shell(command)
        assert (tmp_path / f"run-{run['number']}/result/{table}").read_bytes() == expected
        repeats = [json.loads(shell(call)) for call in calls]
        work()
        assert len(repeats) == 2
        for repeat in repeats:
            assert (repeat["params"], repeat["experiment"]) == (run["params"], run["experiment"])
            assert ada.download(f"runs/{repeat['id']}/files/{table}/")[1] == expected


def test_the_inputs_of_a_run_unpack_as_the_command_line_reads_them(db, tmp_path):
    def pinned(name):
        return {"name": name, "sha256": store.keep_text(name)}

    line = pinned("day 1/a.rd3") | {"sides": {".rad": pinned("day 1/a.rad")}}
    line["columns"] = {"label": FORMULA, "plot": "007"}
    run = Run(operation="radar.process", inputs=store.keep_json([line]))
    for name, held in pinned_files(run).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        content = held if isinstance(held, bytes) else store.local_path(held).read_bytes()
        (tmp_path / name).write_bytes(content)
    (item,), notes = gather([tmp_path / "inputs"], ["radar"], tmp_path)
    assert (item.name, item.sha256, notes) == (line["name"], line["sha256"], [])
    assert item.sides[".rad"].sha256 == line["sides"][".rad"]["sha256"]
    assert item.columns == line["columns"]
