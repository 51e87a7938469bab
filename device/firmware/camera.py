# mypy: disable-error-code="name-defined"
"""An HM01B0 on its one-bit bus. PIO cuts the region out of the stream, and DMA stores it.

Register values are those that Arm's hm01b0-library-for-pico and SparkFun's red_vision use.
"""

import time

import rp2
from machine import I2C, PWM, Pin
from micropython import const

from .settings import CAMERA_CLOCK_PIN, CAMERA_DATA_PIN, FRAME_HEIGHT, FRAME_WIDTH

_ADDRESS = const(0x24)
_MODEL_ID = const(0x0000)
_STREAMING = const(0x0100)
_RESET = const(0x0103)
_SET_UP = (
    (0x3059, b"\x22"),  # one data line
    (0x3060, b"\x08"),  # clock divider, and lowest bit first
    (0x0383, b"\x01"),  # every column
    (0x0387, b"\x01"),  # every row
    (0x0390, b"\x00"),  # no binning
    (0x3010, b"\x01"),  # 320x240
    (0x0340, b"\x01\x04"),  # lines in a frame
    (0x0342, b"\x01\x78"),  # clocks in a line
    # After a reset, both of these are longer than this frame.
    (0x0202, b"\x00\xbc"),  # lines of exposure to start with
    (0x2105, b"\x01\x02"),  # most lines of exposure: two less than the frame
    (0x2100, b"\x01"),  # automatic exposure
    (0x0104, b"\x01"),  # apply these
    (_STREAMING, b"\x01"),
)
_BORDER_PIXELS = const(2)
_CLOCK_HZ = const(25_000_000)
_EXPOSURE_SETTLES_MS = const(1000)
_CAPTURE_MS = const(1000)
_PIO0_RX0_REQUEST = const(4)
# After the data pin:
_PCLK = const(1)
_HREF = const(2)
_VSYNC = const(3)


@rp2.asm_pio(in_shiftdir=rp2.PIO.SHIFT_RIGHT, out_shiftdir=rp2.PIO.SHIFT_RIGHT, autopush=True, push_thresh=32)
def _cut_region() -> None:
    """Takes the lines to skip, then a word with the bits to skip and to keep in each line. All are less one."""
    pull()
    mov(x, osr)
    pull()
    mov(y, osr)
    wait(0, pin, _VSYNC)
    wait(1, pin, _VSYNC)
    label("skip_line")
    wait(1, pin, _HREF)
    wait(0, pin, _HREF)
    jmp(x_dec, "skip_line")
    wrap_target()
    mov(osr, y)
    out(x, 16)
    wait(1, pin, _HREF)
    label("skip_bit")
    wait(1, pin, _PCLK)
    wait(0, pin, _PCLK)
    jmp(x_dec, "skip_bit")
    out(x, 16)
    label("keep_bit")
    wait(1, pin, _PCLK)
    in_(pins, 1)
    wait(0, pin, _PCLK)
    jmp(x_dec, "keep_bit")
    wait(0, pin, _HREF)
    wrap()


class CameraError(Exception):
    pass


class Camera:
    """`pixels` holds the region's rows from the top, and up to three spare bytes."""

    def __init__(self, bus: I2C, region: tuple[int, ...]) -> None:
        self._bus = bus
        self._left, self._top, self.width, self.height = region
        self.pixels = bytearray((self.width * self.height + 3) // 4 * 4)
        self._clock = PWM(Pin(CAMERA_CLOCK_PIN), freq=_CLOCK_HZ, duty_u16=1 << 15)  # For modules without a crystal.
        self._pins = [Pin(CAMERA_DATA_PIN + index, Pin.IN, Pin.PULL_UP) for index in range(_VSYNC + 1)]
        self._machine, self._dma = rp2.StateMachine(0), rp2.DMA()
        self._is_streaming = False

    def capture(self) -> None:
        """The next whole frame. After a CameraError, the next call sets the camera up again."""
        if not self._is_streaming:
            self._start()
        machine, dma = self._machine, self._dma
        machine.init(_cut_region, in_base=self._pins[0])
        machine.put(_BORDER_PIXELS + self._top - 1)
        machine.put((8 * self.width - 1) << 16 | (8 * (_BORDER_PIXELS + self._left) - 1))
        control = dma.pack_ctrl(size=2, inc_read=False, treq_sel=_PIO0_RX0_REQUEST)
        dma.config(read=machine, write=self.pixels, count=len(self.pixels) // 4, ctrl=control, trigger=True)
        machine.active(1)
        try:
            deadline_ms = time.ticks_add(time.ticks_ms(), _CAPTURE_MS)
            while dma.active():
                if time.ticks_diff(time.ticks_ms(), deadline_ms) > 0:
                    self._is_streaming = False
                    raise CameraError("the camera sends no picture; check its VSYNC, HREF and PCLK wires")
                time.sleep_ms(1)
        finally:
            machine.active(0)
            dma.active(0)

    def _start(self) -> None:
        bus = self._bus
        try:
            if bus.readfrom_mem(_ADDRESS, _MODEL_ID, 2, addrsize=16) != b"\x01\xb0":
                raise CameraError("the camera is not an HM01B0")
            for _ in range(10):  # It does not always take the first.
                bus.writeto_mem(_ADDRESS, _RESET, b"\x01", addrsize=16)
                time.sleep_ms(50)
                if bus.readfrom_mem(_ADDRESS, _STREAMING, 1, addrsize=16) == b"\x00":
                    break
            for register, value in _SET_UP:
                bus.writeto_mem(_ADDRESS, register, value, addrsize=16)
        except OSError:
            raise CameraError("no camera answers; check its power, SDA and SCL wires")  # noqa: B904 (no chaining here)
        time.sleep_ms(_EXPOSURE_SETTLES_MS)
        self._is_streaming = True


def snapshot() -> None:
    """Saves the whole frame as snapshot.pgm, to aim the camera and choose the region by."""
    from .app import open_bus

    camera = Camera(open_bus(), (0, 0, FRAME_WIDTH, FRAME_HEIGHT))
    camera.capture()
    with open("snapshot.pgm", "wb") as file:
        file.write(f"P5 {FRAME_WIDTH} {FRAME_HEIGHT} 255\n".encode())
        file.write(camera.pixels)
