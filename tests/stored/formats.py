"""The formats that outlive a release, and the name of each one's sample at its present version."""

from importlib.metadata import version
from pathlib import Path

from ml.core import modelfile
from ml.crops.colourtable import features
from ml.crops.default import cues
from ml.crops.regions.form import Regions
from ml.radar.processing import recipe
from webapp.backup import container
from webapp.sharing import archive

FOLDER = Path(__file__).parent
_REGIONS = Regions.model_fields["mercek_regions"].default

CURRENT = {
    "data": f"data-{version('mercek')}.tar.xz",  # any release may bring migrations
    "backup": f"backup-{container.FORMAT}.backup.xz",
    "project": f"project-{archive.FORMAT}.mercek.zip",
    "recipe": f"recipe-{recipe.FORMAT_VERSION}.recipe",
    "regions": f"regions-{_REGIONS}.regions",
    "models": f"models-{modelfile.FORMAT_VERSION}.{cues.VERSION}.{features.VERSION}.tar.xz",
}


def samples(kind):
    """Of every version, the oldest first."""
    return sorted(path for path in FOLDER.glob(f"{kind}-*") if not path.name.endswith(".expected"))


def expected(sample):
    """The JSON that was written beside it when it was made."""
    return sample.with_name(f"{sample.name}.expected")
