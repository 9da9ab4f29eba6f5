"""The default detector: SSDLite with torchvision's COCO weights, exported once to ONNX."""

import contextlib
import hashlib
import http.client
import os
import tempfile
import threading
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
from platformdirs import user_cache_path

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import file_sha256
from ml.learning.weights_folder import in_weights_folder
from ml.tracking.layouts import COCO, SSDLITE
from ml.tracking.networks import Network, start_session

HASH_PREFIX = "a79551df"
FILE = f"ssdlite320_mobilenet_v3_large_coco-{HASH_PREFIX}.pth"
URL = f"https://download.pytorch.org/models/{FILE}"
_PROBE_S, _STALL_S = 2.0, 10.0


def open_ssd(threads: int = 1, cache: Path | None = None) -> tuple[Network, list[str]]:
    """The detector and any notes. torch is imported only if the cache lacks the export."""
    weights = weights_at_hand() or _downloaded()
    sha256, cache = file_sha256(weights), cache or user_cache_path("mercek")
    model = Context(cache, cache=cache).remembered("ssdlite-2", sha256, lambda: _export(weights))
    network = Network(start_session(model.tobytes(), threads), SSDLITE, (0, 1), COCO)
    if sha256.startswith(HASH_PREFIX):
        return network, []
    return network, [f"SSDLite's weights in {FILE} are not the ones that torchvision publishes."]


def _export(weights: Path) -> np.ndarray:
    from ml.tracking.ssd_export import exported

    return np.frombuffer(exported(weights), np.uint8)


def _in_torch_cache() -> Path:
    """As `torch.hub.get_dir` finds it, without the seconds that importing torch takes."""
    home = os.environ.get("TORCH_HOME") or Path(
        os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch"
    )
    return Path(home).expanduser() / "hub" / "checkpoints" / FILE


def weights_at_hand() -> Path | None:
    """From the folder MERCEK_WEIGHTS, else from torchvision's cache."""
    paths = [*in_weights_folder(FILE), _in_torch_cache()]
    return next((path for path in paths if path.is_file()), None)


def _downloaded() -> Path:
    """Into torchvision's cache. Its own download has no time limit."""
    if os.environ.get("MERCEK_SSD_DOWNLOAD") == "0":
        raise _missing("MERCEK_SSD_DOWNLOAD=0 rules out fetching them")
    if not _answers(URL):
        raise _missing("torchvision's server did not answer")
    path = _in_torch_cache()
    try:
        with urlopen(URL, timeout=_STALL_S) as response:
            data = response.read()
        if not hashlib.sha256(data).hexdigest().startswith(HASH_PREFIX):
            raise _missing("the file that was fetched is not the expected one")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(data)
        return Path(file.name).replace(path)
    except (OSError, http.client.HTTPException) as error:
        raise _missing("they could not be fetched and saved") from error


def _answers(url: str) -> bool:
    """On a thread, since looking up a name heeds no time limit."""
    answered = threading.Event()

    def ask() -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            urlopen(Request(url, method="HEAD"), timeout=_PROBE_S).close()
            answered.set()

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PROBE_S)
    return answered.is_set()


def _missing(cause: str) -> InputError:
    return InputError(
        f"SSDLite's weights are not on this machine, and {cause}. Go online once, or put {FILE} "
        "in a folder and name that in MERCEK_WEIGHTS.",
        "detector",
    )
