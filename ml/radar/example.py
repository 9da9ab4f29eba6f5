"""A scene to start from, and the study's example."""

from pathlib import Path

from ml.radar.simulation.scene import Box, Cylinder, Material, Receiver, Scene, Source, Waveform

FIRST_SCENE = Scene(
    title="A metal wire in dry soil",
    width_m=0.6,
    height_m=0.4,
    dx_m=0.002,
    dy_m=0.002,
    time_window_s=6e-9,
    materials=(
        Material(name="soil", permittivity=5, conductivity_s_per_m=0.003),
        Material(name="plastic", permittivity=3),
    ),
    waveforms=(Waveform(name="pulse", frequency_hz=1.5e9),),
    sources=(Source(x_m=0.08, y_m=0.3, waveform="pulse"),),
    receivers=(Receiver(x_m=0.12, y_m=0.3),),
    source_step_m=(0.01, 0),
    receiver_step_m=(0.01, 0),
    shapes=(
        Box(x0_m=0, y0_m=0, x1_m=0.6, y1_m=0.3, material="soil"),
        Cylinder(x_m=0.3, y_m=0.18, radius_m=0.004, material="pec"),
    ),
)


def generate(folder: Path) -> None:
    """The scene, to open in the editor, and its simulated line, to open in the viewer."""
    from ml.radar.simulation.output import write_merged
    from ml.radar.simulation.scenetext import scene_text
    from ml.radar.simulation.solve import simulate_scene

    (folder / "wire.in").write_text(scene_text(FIRST_SCENE), encoding="utf-8")
    write_merged(folder / "wire.out", simulate_scene(FIRST_SCENE).scan, FIRST_SCENE.title)
