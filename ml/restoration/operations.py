"""The restoration study, as the interfaces see it."""

from collections.abc import Sequence
from pathlib import Path

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Example, Params, Study
from ml.core.result import Result
from ml.restoration.denoiser.params import TuneParams
from ml.restoration.identity.params import DegradeParams, IdentifyParams, MeasureParams, TrainParams
from ml.restoration.params import RestoreParams
from ml.restoration.reproduction import PAPER


def _generate_example(folder: Path) -> None:
    from ml.restoration.example import generate

    generate(folder)


study = Study(
    "restoration",
    "Restoration",
    "Find what is wrong with a noisy or blurred picture, and get a better one.",
    example=Example(
        "Synthetic pictures with seven kinds of damage", _generate_example, "restoration.restore"
    ),
    reproduction=PAPER,
    preload=("torch", "ml.restoration.restoring"),
)


@study.operation("Restore pictures", reads="image")
def restore(inputs: Sequence[Item], params: RestoreParams, context: Context) -> Result:
    """Remove noise and blur, keeping size, depth and colours. A clean picture is left alone."""
    from ml.restoration import restoring

    return restoring.restore(inputs, params, context)


@study.operation("Diagnose pictures", reads="image")
def diagnose(inputs: Sequence[Item], params: Params, context: Context) -> Result:
    """Name the kind and strength of each picture's noise or blur, with no reference."""
    from ml.restoration import diagnosing

    return diagnosing.diagnose_all(inputs, context)


@study.operation("Degrade pictures", reads="image")
def degrade(inputs: Sequence[Item], params: DegradeParams, context: Context) -> Result:
    """Make a labelled dataset of copies with simulated noise or blur."""
    from ml.restoration import datasets

    return datasets.degrade(inputs, params, context)


@study.operation("Measure quality", reads="image")
def measure(inputs: Sequence[Item], params: MeasureParams, context: Context) -> Result:
    """Compare pictures with their references by PSNR, SSIM and seven other measures."""
    from ml.restoration import measuring

    return measuring.measure(inputs, params, context)


@study.operation("Build a picture library", reads="image")
def train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    """Learn to tell which of these pictures a damaged copy was made from."""
    from ml.restoration.identity import training

    return training.train(inputs, params, context)


@study.operation("Find originals", reads="image")
def identify(inputs: Sequence[Item], params: IdentifyParams, context: Context) -> Result:
    """Name each damaged picture's original in a library, or say that it is not there."""
    from ml.restoration.identity import identifying

    return identifying.identify(inputs, params, context)


@study.operation("Tune the denoiser", reads="image")
def tune(inputs: Sequence[Item], params: TuneParams, context: Context) -> Result:
    """Fine-tune the neural denoiser on clean pictures of your own subjects."""
    from ml.restoration.denoiser import tuning

    return tuning.tune(inputs, params, context)
