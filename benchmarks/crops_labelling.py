"""A large dataset through the labeller's endpoints: upload, paging, bulk labels and undo.

    python -m benchmarks.crops_labelling [--photos N]

It starts a real server on loopback. The photos are generated and tiny, so the figures are the
workbench's own cost, without decoding. Run it at two sizes to see how each step grows.
"""

import argparse
import random
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.workbench import fetch, report, upload
from ml.core.limits import MB
from tests.servers import Server, picture

SITES = ("east", "north", "south", "west", "ridge", "river", "orchard", "meadow", "dune", "mill")
START = datetime(2022, 1, 1, 12)
SIZE = (32, 24)
SHOWN = 96


def generate(folder: Path, photos: int) -> None:
    """Noise, with a photo a day from each site."""
    folder.mkdir()
    noise = random.Random(0)
    for number in range(photos):
        day, site = divmod(number, len(SITES))
        name = f"{SITES[site]}_{START + timedelta(day):%Y_%m_%d_%H%M%S}.jpg"
        Image.frombytes("RGB", SIZE, noise.randbytes(3 * SIZE[0] * SIZE[1])).save(folder / name)


def journey(server: Server, folder: Path, photos: int) -> None:
    dataset = report(f"upload and read {photos:,} photos", lambda: upload(server, folder))
    assert dataset["item_count"] == photos, dataset
    base = f"datasets/{dataset['id']}/"

    def get(action: str, **query: Any) -> Any:
        return server.get(f"{base}{action}/", column="stage", **query)

    def post(action: str, **body: Any) -> Any:
        return server.post(f"{base}{action}/", column="stage", **body)

    def run(operation: str, items: list[str], **params: Any) -> dict[str, Any]:
        asked = {"operation": operation, "dataset": dataset["id"], "items": items, "params": params}
        new = server.post("runs/", **asked)
        done = server.api.get(f"runs/{new['id']}/wait/?timeout=600", timeout=600).json()
        assert done["state"] == "succeeded", done
        return done

    def add_one() -> None:
        sent = {"file": ("east_2021_12_31_120000.png", picture())}
        server.api.post(f"{base}files/", files=sent).raise_for_status()

    ids = [cell["id"] for cell in get("labels", limit=40)["results"]]
    post("labels", value="bare", items=ids[:20])
    post("labels", value="leaf", items=ids[20:])
    model = run("crops.train", ids, label="stage", classifier="knn", features="glcm")["model"]
    predicted = run("crops.predict", [], model=model)["id"]
    report("take a run's suggestions", partial(post, "suggest", run=predicted))
    report("grid: least sure first", partial(get, "labels", show="suggested", limit=SHOWN), 9)
    report("accept all suggestions", partial(post, "accept", show="suggested"))
    report("label all", partial(post, "labels", value="ripe", show="all"))
    report("undo that", partial(post, "undo"))
    days = {"site": "east", "first_day": "2022-02-01", "last_day": "2022-03-31"}
    report("label two months of one site", partial(post, "labels", value="ripe", **days), 9)
    report("label one photo", partial(post, "labels", value="ripe", items=ids[:1]), 9)
    report("undo one", partial(post, "undo"), 9)
    report("grid: first page", partial(get, "labels", limit=SHOWN), 9)
    report("grid: last page", partial(get, "labels", limit=SHOWN, offset=photos - SHOWN), 9)
    report("classes and counts", partial(get, "classes"), 9)
    report("timeline", partial(get, "timeline"), 9)
    server.api.cookies["mercek_session"] = server.session
    report("labeller's page", partial(fetch, server, f"{base}label/"), 9)
    report("gallery: first page", partial(fetch, server, base), 9)
    report("gallery: last page", partial(fetch, server, f"{base}?page={photos}"), 9)
    report("gallery: one class", partial(fetch, server, f"{base}?column=stage&value=leaf"), 9)
    report("labels.csv", partial(fetch, server, f"api/v1/{base}labels/csv/"))
    report("one more photo, until it is ready", add_one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--photos", type=int, default=10_000, help="how many; 400 or more")
    photos = parser.parse_args().photos
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        generate(scratch / "season", photos)
        with Server(scratch) as server:
            server.sign_up()
            with server.watching_memory() as used:
                journey(server, scratch / "season", photos)
            print(f"the web process's peak memory: {max(used) / MB:.0f} MB")


if __name__ == "__main__":
    main()
