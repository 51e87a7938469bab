import zlib

from hypothesis import given
from hypothesis import strategies as st

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.protocol import Decoder, Header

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
