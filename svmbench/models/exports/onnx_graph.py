"""A builder of ONNX graphs that enforces the format's size limit."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from svmbench.errors import InputError

# A protobuf message is limited to 2 GiB. The margin is for the outputs and the metadata.
MAX_GRAPH_BYTES = 2**31 - 2**20
_FIELD_OVERHEAD_BYTES = 64  # at most, for a message's framing and a tensor's name and shape


class Graph:
    """Operators take the names of values, or arrays, which become constants."""

    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (f"svmbench/{number}" for number in count())
        self._byte_count = 0

    def add_input(self, name: str, element_type: int, column_count: int) -> str:
        name = self.make_unique_name(name)
        self.inputs[name] = helper.make_tensor_value_info(
            name, element_type, ["rows", column_count]
        )
        self._reserve_bytes(self.inputs[name].ByteSize())
        return name

    def make_unique_name(self, name: str) -> str:
        while name in self.inputs:
            name += "_"
        return name

    def apply(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        output = output or next(self._names)
        names = [item if isinstance(item, str) else self.add_constant(item) for item in operands]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        self._reserve_bytes(self.nodes[-1].ByteSize())
        return output

    def map_rows(self, function: Callable[[str], str], matrix: str) -> str:
        """Stack the vectors that ``function`` computes from each row of ``matrix``."""
        # onnxruntime's Scan fails on an empty sequence, so a matrix with no rows is padded to one.
        row_count = self.apply("Shape", matrix, end=1)
        padding = self.apply("Cast", self.apply("Equal", row_count, 0), to=TensorProto.INT64)
        padded = self.apply("Pad", matrix, self.apply("Mul", padding, [0, 0, 1, 0]))
        result = self._scan(function, [padded], [(TensorProto.DOUBLE, 1)], has_state=False)
        return self.apply("Slice", result, [0], row_count)

    def fold(
        self, function: Callable[..., str], initial: str, *sequences: tuple[Any, int, int]
    ) -> str:
        """Update a matrix with ``function(matrix, *items)`` for each item of the sequences.

        A sequence is a value, its element type and the rank of an item along its first axis.
        """
        operands = [initial, *(sequence[0] for sequence in sequences)]
        types = [(TensorProto.DOUBLE, 2), *(sequence[1:] for sequence in sequences)]
        return self._scan(function, operands, types, has_state=True)

    def _scan(
        self,
        function: Callable[..., str],
        operands: Sequence[Any],
        types: Sequence[tuple[int, int]],
        has_state: bool,
    ) -> str:
        """Add a Scan whose body has the nodes that ``function`` adds. Constants stay outside it."""
        names, body_start = [next(self._names) for _ in types], len(self.nodes)
        result = function(*names)
        *inputs, output = (
            helper.make_tensor_value_info(name, element_type, [None] * rank)
            for name, (element_type, rank) in zip([*names, result], [*types, types[0]], strict=True)
        )
        body = helper.make_graph(self.nodes[body_start:], next(self._names), inputs, [output])
        del self.nodes[body_start:]
        return self.apply("Scan", *operands, body=body, num_scan_inputs=len(types) - has_state)

    def add_constant(self, values: Any) -> str:
        array = np.asarray(values)
        # At 4 bytes a character, NumPy's size also bounds the UTF-8 of strings.
        self._reserve_bytes(array.nbytes + 6 * array.size * (array.dtype.kind == "U"))
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def _reserve_bytes(self, byte_count: int) -> None:
        self._byte_count += byte_count + _FIELD_OVERHEAD_BYTES
        if self._byte_count > MAX_GRAPH_BYTES:
            raise InputError(
                "The graph exceeds the 2 GB that an ONNX file can hold. Use --format libsvm."
            )
