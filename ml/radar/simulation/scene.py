"""A 2-D scene: x runs along the line and y upwards, from the domain's bottom left corner."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from ml.core import limits
from ml.core.operation import suggestion

AIR = "free_space"
METAL = "pec"

Component = Literal["Ex", "Ey", "Ez", "Hx", "Hy", "Hz"]
WaveformKind = Literal[
    "ricker",
    "gaussian",
    "gaussiandot",
    "gaussiandotnorm",
    "gaussiandotdot",
    "gaussiandotdotnorm",
    "gaussianprime",
    "gaussiandoubleprime",
    "gauspulse",
    "sine",
    "contsine",
    "impulse",
]

# The bounds lie far beyond any survey. They keep every product of these numbers finite.
Name = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f]+$", max_length=limits.NAME_CHARS)]
Position = Annotated[float, Field(ge=-1e6, le=1e6)]
Length = Annotated[float, Field(ge=1e-9, le=1e6)]
Seconds = Annotated[float, Field(ge=0, le=1)]
Relative = Annotated[float, Field(ge=1, le=1e9)]
Loss = Annotated[float, Field(ge=0, le=1e15)]
Point = tuple[Position, Position]
Cells = Annotated[int, Field(ge=0)]


def snap(length_m: float, cell_m: float) -> int:
    """The nearest whole number of cells. Ties go towards zero, as in gprMax."""
    return int(math.copysign(math.ceil(abs(length_m / cell_m) - 0.5), length_m))


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Material(Part):
    name: Name
    permittivity: Relative
    conductivity_s_per_m: Loss = 0
    permeability: Relative = 1
    magnetic_loss_ohm_per_m: Loss = 0


class Waveform(Part):
    name: Name
    kind: WaveformKind = "ricker"
    amplitude: Annotated[float, Field(ge=-1e12, le=1e12)] = 1
    frequency_hz: Annotated[float, Field(ge=1, le=1e15)]


class Source(Part):
    """A line current along z, which flows from `start_s` until `stop_s` or the end."""

    x_m: Position
    y_m: Position
    waveform: Name
    start_s: Seconds = 0
    stop_s: Seconds | None = None


class Receiver(Part):
    x_m: Position
    y_m: Position
    name: Name = "rx1"
    outputs: Annotated[tuple[Component, ...], Field(min_length=1, max_length=6)] = ("Ez",)


class Solid(Part):
    """With `smoothing`, nodes on the outline take the mean of the materials that meet there."""

    material: Name
    smoothing: bool = True


class Box(Solid):
    shape: Literal["box"] = "box"
    x0_m: Position
    y0_m: Position
    x1_m: Position
    y1_m: Position


class Cylinder(Solid):
    shape: Literal["cylinder"] = "cylinder"
    x_m: Position
    y_m: Position
    radius_m: Length


class Triangle(Solid):
    shape: Literal["triangle"] = "triangle"
    corners_m: tuple[Point, Point, Point]


Shape = Annotated[Box | Cylinder | Triangle, Field(discriminator="shape")]


class Pml(Part):
    """Cells of absorbing layer inside each side of the domain. A side with none is a metal wall."""

    left: Cells = 10
    bottom: Cells = 10
    right: Cells = 10
    top: Cells = 10


def _fault(cause: str, *part: str | int) -> PydanticCustomError:
    """An error between parts. Its context's `part` is the path to the one that should change."""
    return PydanticCustomError("scene", "{cause}", {"cause": cause, "part": part})


class Scene(Part):
    """Later shapes cover earlier ones. Give either `time_window_s` or `iterations`."""

    title: Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$", max_length=limits.NAME_CHARS)] = ""
    width_m: Length
    height_m: Length
    dx_m: Length
    dy_m: Length
    dz_m: Length | None = None  # changes no result, and is dx_m where not given
    time_window_s: Annotated[float, Field(gt=0, le=1)] | None = None
    iterations: Annotated[int, Field(ge=1)] | None = None
    pml_cells: Pml = Pml()
    materials: Annotated[tuple[Material, ...], Field(max_length=limits.SCENE_SHAPES)] = ()
    waveforms: Annotated[tuple[Waveform, ...], Field(max_length=limits.SCENE_ANTENNAS)]
    sources: Annotated[tuple[Source, ...], Field(min_length=1, max_length=limits.SCENE_ANTENNAS)]
    receivers: Annotated[
        tuple[Receiver, ...], Field(min_length=1, max_length=limits.SCENE_ANTENNAS)
    ]
    source_step_m: Point = (0, 0)
    receiver_step_m: Point = (0, 0)
    shapes: Annotated[tuple[Shape, ...], Field(max_length=limits.SCENE_SHAPES)] = ()

    def node(self, x_m: float, y_m: float) -> tuple[int, int]:
        return snap(x_m, self.dx_m), snap(y_m, self.dy_m)

    @property
    def size(self) -> tuple[int, int]:
        """Cells along x and y."""
        return self.node(self.width_m, self.height_m)

    @property
    def clear_nodes(self) -> tuple[range, range]:
        """The nodes along x and y where an antenna may stand: off the walls, outside the PML."""
        (nx, ny), pml = self.size, self.pml_cells
        return (
            range(max(pml.left, 1), nx - max(pml.right, 1) + 1),
            range(max(pml.bottom, 1), ny - max(pml.top, 1) + 1),
        )

    @property
    def layers(self) -> tuple[Box, ...]:
        """The boxes that span the domain's width. The other shapes are objects."""
        boxes = (shape for shape in self.shapes if isinstance(shape, Box))
        return tuple(box for box in boxes if box.x1_m - box.x0_m > self.width_m - self.dx_m)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self._check_domain()
        self._check_names()
        self._check_antennas()
        for index, shape in enumerate(self.shapes):
            if cause := self._misshapen(shape):
                raise _fault(cause, "shapes", index)
        return self

    def _check_domain(self) -> None:
        (nx, ny), pml = self.size, self.pml_cells
        if (self.time_window_s is None) == (self.iterations is None):
            raise _fault("Give either a time window or a number of iterations", "time_window_s")
        if nx * ny > limits.SCENE_CELLS:
            raise _fault(
                f"{nx:,} × {ny:,} cells is over the limit of {limits.SCENE_CELLS:,}. "
                "Use larger cells or a smaller domain",
                "width_m",
            )
        if nx <= max(pml.left + pml.right, 1) or ny <= max(pml.bottom + pml.top, 1):
            raise _fault(
                f"A domain of {nx} × {ny} cells leaves no room inside its absorbing layer (PML). "
                "Enlarge the domain, or use smaller cells or fewer PML cells",
                "width_m",
            )

    def _check_names(self) -> None:
        waveforms: dict[str, None] = {}
        materials = dict.fromkeys([AIR, METAL])
        for field, known in (("waveforms", waveforms), ("materials", materials)):
            for index, part in enumerate(getattr(self, field)):
                if part.name in known:
                    raise _fault(f"The name {part.name!r} is taken. Choose another", field, index)
                known[part.name] = None
        uses = (("sources", "waveform", waveforms), ("shapes", "material", materials))
        for field, noun, known in uses:
            for index, part in enumerate(getattr(self, field)):
                if (name := getattr(part, noun)) not in known:
                    mend = suggestion(name, list(known)[:20]) if known else "Define it"
                    raise _fault(f"No {noun} is named {name!r}. {mend}", field, index)

    def _check_antennas(self) -> None:
        xs, ys = self.clear_nodes
        for field in ("sources", "receivers"):
            for index, antenna in enumerate(getattr(self, field)):
                i, j = self.node(antenna.x_m, antenna.y_m)
                if i not in xs or j not in ys:
                    raise _fault(
                        f"The {'source' if field == 'sources' else 'receiver'} at "
                        f"({antenna.x_m:g}, {antenna.y_m:g}) m is in the "
                        "absorbing layer (PML) or outside the domain. Keep x within "
                        f"{xs[0] * self.dx_m:g} to {xs[-1] * self.dx_m:g} m and y within "
                        f"{ys[0] * self.dy_m:g} to {ys[-1] * self.dy_m:g} m",
                        field,
                        index,
                    )
        for index, source in enumerate(self.sources):
            if source.stop_s is not None and source.stop_s <= source.start_s:
                raise _fault("The source must stop after it starts", "sources", index)

    def _misshapen(self, shape: Shape) -> str | None:
        if isinstance(shape, Cylinder):  # it may reach past the domain's edge
            return None
        if isinstance(shape, Box):
            nodes = [self.node(shape.x0_m, shape.y0_m), self.node(shape.x1_m, shape.y1_m)]
            if nodes[0][0] >= nodes[1][0] or nodes[0][1] >= nodes[1][1]:
                return "Put the box's second corner at least a cell above and right of its first"
        else:
            nodes = [self.node(*corner) for corner in shape.corners_m]
        nx, ny = self.size
        if not all(0 <= i <= nx and 0 <= j <= ny for i, j in nodes):
            return (
                f"The {shape.shape} reaches outside the domain. Keep its corners within "
                f"{self.width_m:g} m in x and {self.height_m:g} m in y"
            )
        return None
