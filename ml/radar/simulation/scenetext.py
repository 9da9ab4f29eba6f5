"""Writing a scene in gprMax's commands."""

from typing import Any

from ml.radar.simulation.scene import Box, Cylinder, Scene, Shape


def scene_text(scene: Scene) -> str:
    """The scene as a `.in` file that gprMax 3 and 4 read."""
    dz, pml = scene.dz_m or scene.dx_m, scene.pml_cells
    rows: list[tuple[Any, ...]] = [
        *([("title", scene.title)] if scene.title.strip() else []),
        ("domain", scene.width_m, scene.height_m, dz),
        ("dx_dy_dz", scene.dx_m, scene.dy_m, dz),
        ("time_window", scene.iterations or repr(scene.time_window_s)),
        ("pml_cells", pml.left, pml.bottom, 0, pml.right, pml.top, 0),
    ]
    for m in scene.materials:
        magnetic = m.permeability, m.magnetic_loss_ohm_per_m
        rows.append(("material", m.permittivity, m.conductivity_s_per_m, *magnetic, m.name))
    rows += [("waveform", w.kind, w.amplitude, w.frequency_hz, w.name) for w in scene.waveforms]
    for s in scene.sources:
        times = (s.start_s, s.stop_s or 1) if s.start_s or s.stop_s else ()  # 1 s outlasts any run
        rows.append(("hertzian_dipole", "z", s.x_m, s.y_m, 0, s.waveform, *times))
    rows += [("rx", r.x_m, r.y_m, 0, r.name, *r.outputs) for r in scene.receivers]
    rows += [("src_steps", *scene.source_step_m, 0), ("rx_steps", *scene.receiver_step_m, 0)]
    for shape in scene.shapes:
        flag = () if shape.smoothing else ("n",)
        rows.append((shape.shape, *_outline(shape, dz), shape.material, *flag))
    return "".join(f"#{name}: {' '.join(map(_word, values))}\n" for name, *values in rows)


def _outline(shape: Shape, dz: float) -> list[float]:
    if isinstance(shape, Box):
        return [shape.x0_m, shape.y0_m, 0, shape.x1_m, shape.y1_m, dz]
    if isinstance(shape, Cylinder):
        return [shape.x_m, shape.y_m, 0, shape.x_m, shape.y_m, dz, shape.radius_m]
    return [*(value for x, y in shape.corners_m for value in (x, y, 0)), dz]


def _word(value: str | float) -> str:
    """Short where that loses nothing: 1.5e+09, but every digit of a position near a tie."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:g}" if float(f"{value:g}") == value else repr(value)
