"""Other people's plate readers, each set up on one thread as its own documentation describes."""

import contextlib
import io
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.native import native_messages_hidden

Contender = Callable[[Pixels], list[str]]
_YOLO_SIDE_PX = 384


def yolo_network() -> Contender:
    """fast-alpr's detector, network alone. Its weights are not on PyPI; untrained ones take the same time."""
    import onnxruntime

    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()), native_messages_hidden():
        os.environ["YOLO_CONFIG_DIR"] = folder
        import torch
        from ultralytics.nn.tasks import DetectionModel

        network = DetectionModel("yolov9t.yaml", nc=1, verbose=False).eval()
        with torch.no_grad():
            for name, values in network.state_dict().items():
                # Left at their initial values, activations would fade to denormal numbers, which are slow.
                if name.endswith("bn.bias"):
                    values.normal_(0, 0.5)
        network.fuse(verbose=False)
        network.model[-1].export, network.model[-1].format = True, "onnx"
        frame = torch.rand(1, 3, _YOLO_SIDE_PX, _YOLO_SIDE_PX)
        file = Path(folder, "yolo.onnx")
        torch.onnx.export(network, (frame,), file, input_names=["frame"], dynamo=False)
        session = onnxruntime.InferenceSession(file, _one_thread(), providers=["CPUExecutionProvider"])
    inputs = {"frame": frame.numpy()}

    def run(_: Pixels) -> list[str]:
        session.run(None, inputs)
        return []

    return run


def platedet_with_rapidocr() -> Contender:
    """The most accurate reader that installs from PyPI with its weights: a detector, then PP-OCRv6 small."""
    from platedet import Platedet
    from rapidocr import RapidOCR

    detector = Platedet(sess_options=_one_thread())
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    recogniser = RapidOCR(params={"Global.log_level": logging.getLevelName(logging.CRITICAL), **threads})

    def run(picture: Pixels) -> list[str]:
        crops = detector.inference(picture, return_types=["np_array"]).get("np_array", {}).get("crops", [])
        bgr = (np.ascontiguousarray(crop[..., ::-1]) for crop in crops if crop.size)
        reads = (recogniser(crop, use_det=False, use_cls=False).txts or () for crop in bgr)
        return ["".join(filter(str.isalnum, text.upper())) for texts in reads for text in texts]

    return run


def _one_thread() -> object:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return options
