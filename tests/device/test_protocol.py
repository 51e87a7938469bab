import contextlib
import termios
import zlib

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.client import BoardClient
from edgeglyph.engines.fpga.link import BoardError, Link
from edgeglyph.engines.fpga.networks import FpgaNetwork
from edgeglyph.engines.fpga.protocol import Command, Decoder, Header, Hello, ModelEntry, Status, TensorEntry

AWKWARD = st.lists(st.sampled_from([0x7E, 0x7D, 0x5E, 0x5D, 0, 255]), max_size=24).map(bytes)
PAYLOADS = (AWKWARD | st.binary(max_size=60)).map(lambda data: data + bytes(-len(data) % 4))


def test_a_frame_is_laid_out_as_documented():
    body = bytes.fromhex("01 03 00 00 7e000000 10000000 07000000 7d000000")
    escaped = bytes.fromhex("01 03 00 00 7d5e000000 10000000 07000000 7d5d000000")
    frame = protocol.encode(Header(1, 3, 0, 0, 0x7E, 16, 7), b"\x7d")
    assert frame == b"\x7e" + escaped + zlib.crc32(body).to_bytes(4, "little") + b"\x7e"


@given(st.lists(st.tuples(AWKWARD | st.binary(max_size=30), PAYLOADS), max_size=4), st.integers(1, 50))
def test_frames_survive_noise_between_them_and_any_split(parts, piece_bytes):
    stream = b"".join(noise + protocol.encode(Header(token=0x7D7E), payload) for noise, payload in parts)
    decoder = Decoder()
    frames = [
        frame for start in range(0, len(stream), piece_bytes) for frame in decoder.feed(stream[start:][:piece_bytes])
    ]
    assert [(header.token, payload) for header, payload in frames] == [(0x7D7E, payload) for _, payload in parts]


@given(PAYLOADS, st.data())
def test_a_damaged_frame_is_never_taken_for_another(payload, data):
    frame = bytearray(protocol.encode(Header(), payload))
    place = data.draw(st.integers(0, len(frame) - 1))
    frame[place : place + data.draw(st.integers(0, 3))] = data.draw(st.binary(max_size=3))
    assert [found for _, found in Decoder().feed(bytes(frame))] in ([], [payload])


SIZES = st.sampled_from([0, 4])
TENSORS = st.builds(TensorEntry, SIZES, st.just(0), st.sampled_from([0, 0.5]), st.just(0), st.tuples(SIZES))


@given(st.sampled_from([0, 30_000_000]), TENSORS, TENSORS, st.sampled_from([0, 4, 8]))
def test_any_sound_reply_is_used_or_refused(clock_hz, source, result, output_bytes):
    records = {Command.HELLO: Hello(clock_hz=clock_hz), Command.DESCRIBE: ModelEntry(input=source, output=result)}

    def exchange(_link, request, *_, **__):
        status = Status.NO_MODEL if request.offset else Status.OK
        return Header(protocol.VERSION, status=status), bytes(records.get(request.command, output_bytes))

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(BoardError):
        patch.setattr(Link, "_open", lambda _: None)
        patch.setattr(Link, "exchange", exchange)
        client = BoardClient("modelled")
        network = FpgaNetwork(client, client.models()[0])
        assert network.run(np.zeros(network.input.shape, np.uint8)).size == result.size_bytes


def test_a_port_that_refuses_the_speed(monkeypatch):
    def refuse(_):
        raise termios.error(22, "Invalid argument")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(BoardError, match="cannot be opened"):
        Link("modelled")
