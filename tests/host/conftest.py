import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import open_picture


@pytest.fixture
def assert_runs_on_tflite_micro():
    """Checks that a file is all int8 with its weights inline, and that two independent runtimes agree on it."""
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime", reason="no TFLite Micro for this Python")

    def check(path):
        content = path.read_bytes()
        model = schema.ModelT.InitFromPackedBuf(content)
        assert {tensor.type for tensor in model.subgraphs[0].tensors} == {
            schema.TensorType.INT8,
            schema.TensorType.INT32,
        }
        assert not any(buffer.offset for buffer in model.buffers)

        reference = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        reference.allocate_tensors()
        (source,), (result,) = reference.get_input_details(), reference.get_output_details()
        _, height, width, channels = source["shape"]
        picture = open_picture() if channels == 3 else open_picture().crop((380, 495, 612, 567)).convert("L")
        counts = (np.asarray(picture.resize((width, height))) ^ 128).view(np.int8).reshape(source["shape"])
        reference.set_tensor(source["index"], counts)
        reference.invoke()
        interpreter = micro.Interpreter.from_bytes(content, arena_size=4 << 20)
        interpreter.set_input(counts, 0)
        interpreter.invoke()
        assert np.array_equal(interpreter.get_output(0), reference.get_tensor(result["index"]))

    return check
