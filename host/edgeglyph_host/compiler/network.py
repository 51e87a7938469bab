"""The layers found so far, and which picture holds each of the graph's tensors."""

import math
from collections.abc import Callable

from edgeglyph_host.compiler.elementwise import Constant
from edgeglyph_host.compiler.graph import MAX_ELEMENTS, CompileError, Tensor
from edgeglyph_host.compiler.layer import Layer, Picture, Shape
from edgeglyph_host.compiler.window import Pair

MAX_LAYERS = 20_000


def picture_shape(shape: tuple[int, ...]) -> Shape:
    *_, columns, channels = 1, 1, *shape
    return math.prod(shape[:-2]), columns, channels


class Network:
    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.pictures: dict[Tensor, Picture] = {}
        self.unwritten: dict[Tensor, Callable[[], None]] = {}
        """PAD's outputs, which are only written out for a layer that cannot pad by itself."""
        self.unpadded: dict[Tensor, tuple[Picture, Pair]] = {}
        self.layer_name = ""
        self._sides = 0

    def add(self, layer: Layer) -> None:
        """A layer holds something for each row, column and channel, long before planning can find it too large."""
        self.layers.append(layer)
        self._sides += sum(layer.output.shape)
        if len(self.layers) > MAX_LAYERS or self._sides > MAX_ELEMENTS:
            raise CompileError(
                f"it takes the model past {MAX_LAYERS} parts, or {MAX_ELEMENTS} rows, columns and channels in all"
            )

    def create(self, tensor: Tensor) -> Picture:
        if not tensor.size:
            raise CompileError("a tensor is empty")
        self.pictures[tensor] = Picture.new(picture_shape(tensor.shape))
        return self.pictures[tensor]

    def picture(self, tensor: Tensor) -> Picture:
        if tensor in self.unwritten:
            self.unwritten.pop(tensor)()
        if tensor.data:
            data = tensor.values("int8").astype("i1").tobytes()
            self.add(Constant(name=self.layer_name, inputs=[], output=self.create(tensor), data=data))
        if tensor not in self.pictures:
            raise CompileError("it reads a tensor that nothing has written")
        return self.pictures[tensor]

    def before_padding(self, tensor: Tensor) -> tuple[Picture, Pair]:
        """A picture, and the padding above it and to its left that makes it this tensor."""
        return self.unpadded.get(tensor) or (self.picture(tensor), (0, 0))
