"""The client and the real firmware, over a line that misbehaves."""

import contextlib
import ctypes
import os
import random
import select
import threading
import tty

import pytest

from edgeglyph.engines.fpga import link, protocol
from edgeglyph.engines.fpga.client import BoardClient
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.engines.fpga.protocol import Command, Header, ModelEntry, Status
from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.linking import balanced
from edgeglyph_host.compiler.program import Program, flash_image
from tflite_graphs import Builder, oracle, random_input

ICEBREAKER = BOARDS["icebreaker"]


def make(board=ICEBREAKER, seed=0, side=34):
    """A program, an input and its output. At the usual size each takes two frames."""
    build = Builder(seed)
    file = build.file(build.conv(build.input((1, side, side, 4)), 4))
    program = Program(board, f"net{seed}", file)
    values = random_input(program.lowered.inputs[0])
    return program, values.tobytes(), oracle(file, values)[0].tobytes()


@pytest.fixture(scope="module")
def model():
    return make()


@pytest.fixture
def simulator(model):
    with SimulatedBoard(ICEBREAKER, flash_image(ICEBREAKER, [model[0]])) as simulator:
        yield simulator


@contextlib.contextmanager
def cable(port, to_board=lambda data: data, from_board=lambda data: data):
    """A second port, whose bytes pass through these functions."""
    near, theirs = os.openpty()
    tty.setraw(theirs)
    far, stopped = os.open(port, os.O_RDWR | os.O_NOCTTY), threading.Event()

    def carry():
        while not stopped.is_set():
            for source in select.select([near, far], [], [], 0.02)[0]:
                change, target = (to_board, far) if source == near else (from_board, near)
                os.write(target, change(os.read(source, 1 << 16)))

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        stopped.set()
        thread.join()
        for descriptor in near, theirs, far:
            os.close(descriptor)


def test_noise_and_cut_frames_in_both_directions(simulator, model):
    rng, faults = random.Random(0), []

    def spoil(data):
        if rng.random() > len(data) / 15_000:
            return data
        place = rng.randrange(len(data))
        faults.append(place)
        flipped = data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]
        return rng.choice(
            [flipped, data[:place], data[place:], data[:place] + rng.randbytes(9) + data[place:], 2 * data]
        )

    with cable(simulator.port, spoil, spoil) as port, BoardClient(port) as client:
        (entry,) = client.models()
        while len(faults) < 8:
            assert client.run(entry, model[1]).output == model[2]


@pytest.mark.parametrize("after_bytes", [1000, 4500, 4760])
def test_a_reset_in_mid_transfer(simulator, model, after_bytes):
    sent = []

    def reset_once(data):
        if sum(sent) < after_bytes <= sum(sent) + len(data):
            simulator.reset()
        sent.append(len(data))
        return data

    with cable(simulator.port, reset_once) as port, BoardClient(port) as client:
        assert client.run(client.models()[0], model[1]).output == model[2]
    assert sum(sent) >= after_bytes


def test_another_sender_in_between_never_mixes_two_inputs(simulator, model):
    with BoardClient(simulator.port) as client:
        (entry,) = client.models()
        exchange, intrusions = client.link.exchange, []

        def intrude(request, payload=b"", **timing):
            if (
                request.offset
                and len(intrusions) < 3
                and request.command == (Command.INFER, Command.OUTPUT)[len(intrusions) % 2]
            ):
                other = Header(
                    protocol.VERSION, Command.INFER, protocol.Sender.PICO, 0, 99, 0, protocol.model_id(model[0].sha256)
                )
                intrusions.append(exchange(other, bytes(64))[0].status)
            return exchange(request, payload, **timing)

        client.link.exchange = intrude
        assert client.run(entry, model[1]).output == model[2]
        assert intrusions == [Status.OK] * 3


def test_an_unplugged_cable_is_reported_and_a_replugged_one_carries_on(simulator, model, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "FIRST_WAIT_S", 0.02)
    port = tmp_path / "ttyUSB1"
    port.symlink_to(simulator.port)
    with BoardClient(str(port)) as client:
        (entry,) = client.models()
        simulator.close()
        port.unlink()
        with pytest.raises(BoardError, match="was lost"):
            client.run(entry, model[1])
        with SimulatedBoard(ICEBREAKER, flash_image(ICEBREAKER, [model[0]])) as again:
            port.symlink_to(again.port)
            assert client.run(entry, model[1]).output == model[2]


def test_a_silent_port_a_missing_one_and_a_busy_one(simulator, tmp_path, monkeypatch):
    with BoardClient(simulator.port), pytest.raises(BoardError, match="another program is using it"):
        BoardClient(simulator.port)
    monkeypatch.setattr(link, "FIRST_WAIT_S", 0.01)
    with cable(simulator.port, lambda _: b"") as port, pytest.raises(BoardError, match="does not answer"):
        BoardClient(port)
    with pytest.raises(BoardError, match="cannot be opened: no such port"):
        BoardClient(str(tmp_path / "missing"))


def test_an_upload_runs_and_is_sent_again_after_a_reset_or_another_model(board):
    held, uploaded = make(board, 1, 5), make(board, 2, 6)
    with SimulatedBoard(board, flash_image(board, [held[0]])) as simulator, BoardClient(simulator.port) as client:
        entry = client.upload(*uploaded[0].upload())
        flashed, listed = client.models()
        assert bytes(listed) == bytes(entry)
        for disturb in lambda: None, simulator.reset, lambda: None:
            disturb()
            assert client.run(entry, uploaded[1]).output == uploaded[2]
            assert client.run(flashed, held[1]).output == held[2]


def test_half_an_upload_never_passes_for_a_model(simulator, monkeypatch):
    (old, values, _), (new, _, _) = make(seed=4, side=3), make(seed=4, side=3)
    new.sha256 = bytes(reversed(new.sha256))
    with BoardClient(simulator.port) as client:
        client.upload(*old.upload())
        address, compiled = new.upload()
        entry = ModelEntry.from_buffer_copy(compiled)
        client.link.exchange(Header(protocol.VERSION, Command.UPLOAD, 0, 0, 1, 0, address), bytes(entry))
        with pytest.raises(BoardError, match="damaged"):
            client.run(entry, values)

        exchange, sent = client.link.exchange, []

        def interrupt_the_last(request, payload=b"", **timing):
            if payload == bytes(entry):
                raise KeyboardInterrupt
            sent.append(payload)
            return exchange(request, payload, **timing)

        monkeypatch.setattr(client.link, "exchange", interrupt_the_last)
        with pytest.raises(KeyboardInterrupt):
            client.upload(address, compiled)
        assert sent
        assert len(client.models()) == 1


def test_an_image_for_another_bitstream_is_refused():
    other = BOARDS["ulx3s-25f"]
    program = make(other, side=3)[0]
    with SimulatedBoard(ICEBREAKER, flash_image(other, [program])) as simulator, BoardClient(simulator.port) as client:
        assert (client.identity.flash_status, client.models()) == (Status.OTHER_BITSTREAM, [])
        with pytest.raises(BoardError, match="another release's bitstream"):
            client.upload(*program.upload())


def test_a_damaged_image_never_gives_a_wrong_tensor():
    program, values, expected = make(side=3)
    image, rng = flash_image(ICEBREAKER, [program]), random.Random(0)
    for place in [0, 5, 100, *rng.sample(range(176, len(image)), 12)]:
        damaged = bytearray(image)
        damaged[place] ^= 1 << rng.randrange(8)
        entry = ModelEntry.from_buffer_copy(image, ctypes.sizeof(isa.ImageHeader))
        with SimulatedBoard(ICEBREAKER, bytes(damaged)) as simulator, BoardClient(simulator.port) as client:
            with pytest.raises(BoardError, match=r"damaged|does not hold"):
                client.run(entry, values)
            assert client.run(client.upload(*program.upload()), values).output == expected


def test_a_program_that_never_ends_is_stopped(simulator, model):
    address, compiled = make(seed=3, side=3)[0].upload()
    entry = ModelEntry.from_buffer_copy(compiled)
    entry.run_address = entry.address
    endless = (
        balanced(entry)
        + isa.command(isa.Op.JUMP, entry.address).to_bytes(4, "little")
        + compiled[ctypes.sizeof(entry) + 4 :]
    )
    with BoardClient(simulator.port) as client:
        with pytest.raises(BoardError, match="damaged"):
            client.run(client.upload(address, endless), bytes(entry.input.size_bytes))
        assert client.run(client.models()[0], model[1]).output == model[2]


def test_the_firmware_answers_any_sound_frame_and_still_works(simulator, model):
    rng, identifier = random.Random(0), protocol.model_id(model[0].sha256)
    with BoardClient(simulator.port) as client:
        reply, _ = client.link.exchange(Header(protocol.VERSION + 1, Command.HELLO))
        assert (reply.version, reply.status) == (protocol.VERSION, Status.OTHER_VERSION)
        for _ in range(120):
            numbers = [rng.choice([0, 1, 16, 4064, identifier, 2**32 - 16, rng.getrandbits(32)]) for _ in range(3)]
            request = Header(protocol.VERSION, rng.randrange(8), 0, 0, *numbers)
            assert client.link.exchange(request, rng.randbytes(rng.choice([0, 4, 16, 48])))[0].status in set(Status)
        assert client.run(client.models()[0], model[1]).output == model[2]


def test_a_longer_repeat_of_a_chunk_gets_no_old_output(simulator):
    program, values, _ = make(seed=5, side=3)
    with BoardClient(simulator.port) as client:
        client.run(client.upload(*program.upload()), values)
        request = Header(protocol.VERSION, Command.INFER, 0, 0, 7, 0, protocol.model_id(program.sha256))
        statuses = [client.link.exchange(request, chunk)[0].status for chunk in (values[:16], values)]
        assert statuses == [Status.OK, Status.BAD_REQUEST]
