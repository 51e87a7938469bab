"""Other people's readers, each set up on one thread as its own documentation describes."""

import contextlib
import io
import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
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

    detector, read = Platedet(sess_options=_one_thread()), rapidocr_words()

    def run(picture: Pixels) -> list[str]:
        crops = detector.inference(picture, return_types=["np_array"]).get("np_array", {}).get("crops", [])
        return ["".join(filter(str.isalnum, text.upper())) for crop in crops if crop.size for text in read(crop)]

    return run


def rapidocr_words(*, padded: bool = True) -> Contender:
    """PP-OCRv6 small on one crop. It pads crops to 320 pixels; without that it is twice as quick on short words."""
    engine = _rapidocr({} if padded else {"Rec.rec_img_shape": [3, 48, 96]})
    return lambda crop: list(engine(np.ascontiguousarray(crop[..., ::-1]), use_det=False, use_cls=False).txts or ())


def rapidocr_photos() -> Contender:
    engine = _rapidocr({})
    return lambda picture: list(engine(np.ascontiguousarray(picture[..., ::-1])).txts or ())


def tesseract() -> Contender:
    """Its time includes starting the program, as its users' does."""
    if not shutil.which("tesseract"):
        raise ModuleNotFoundError(name="tesseract")

    def run(page: Pixels) -> list[str]:
        file = cv2.imencode(".pgm", cv2.cvtColor(page, cv2.COLOR_RGB2GRAY))[1].tobytes()
        command, one_thread = ["tesseract", "-", "-", "--dpi", "300"], os.environ | {"OMP_THREAD_LIMIT": "1"}
        return [subprocess.run(command, input=file, capture_output=True, check=True, env=one_thread).stdout.decode()]

    return run


def _rapidocr(settings: dict[str, object]) -> Any:
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    return RapidOCR(params={"Global.log_level": logging.getLevelName(logging.CRITICAL), **threads, **settings})


def _one_thread() -> object:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return options
