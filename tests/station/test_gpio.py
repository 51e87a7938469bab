"""The relay on a stand-in for the kernel's GPIO chips, which reads each request through the real linux/gpio.h."""

import ctypes
import errno
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from edgeglyph.station import gate
from edgeglyph.station.config import GateConfig
from edgeglyph.station.errors import StationError
from station.parts import program, wait_for

KERNEL = """
#include <linux/gpio.h>
#include <string.h>

int pin, level, active_low;

int serve(unsigned code, void *argument, unsigned size, const char *label, int descriptor) {
    struct gpio_v2_line_request *request = argument;
    struct gpio_v2_line_values *values = argument;
    if (size != _IOC_SIZE(code))
        return -1;
    if (code == GPIO_GET_CHIPINFO_IOCTL)
        return !strcpy(((struct gpiochip_info *)argument)->label, label);
    if (code == GPIO_V2_GET_LINE_IOCTL && request->num_lines == 1 && !request->config.num_attrs &&
        (request->config.flags & ~GPIO_V2_LINE_FLAG_ACTIVE_LOW) == GPIO_V2_LINE_FLAG_OUTPUT) {
        /* An output that is given no value starts inactive. */
        level = active_low = !!(request->config.flags & GPIO_V2_LINE_FLAG_ACTIVE_LOW);
        pin = request->offsets[0];
        request->fd = descriptor;
        return 1;
    }
    if (code == GPIO_V2_LINE_SET_VALUES_IOCTL && values->mask == 1) {
        level = (values->bits & 1) ^ active_low;
        return 2;
    }
    return -1;
}
"""
CLAIMED = 1
PI_5 = {"gpiochip11": "gpio-brcmstb@107d517c00", "gpiochip15": "pinctrl-rp1"}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    library = tmp_path_factory.mktemp("gpio") / "kernel.so"
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", library], input=KERNEL.encode(), check=True)
    return ctypes.CDLL(str(library))


@pytest.fixture
def plug_in(kernel, tmp_path, monkeypatch, cleanup):
    """Makes chips with these labels. Returns the list of each level that is driven, with its chip and pin."""
    driven, (descriptor, spare) = [], os.pipe()
    cleanup.callback(os.close, descriptor)
    cleanup.callback(os.close, spare)

    def ioctl(file, code, argument):
        label = driven[-1][0] if isinstance(file, int) else Path(file.name).read_text()
        shared = (ctypes.c_char * len(argument)).from_buffer_copy(argument)
        line = os.dup(descriptor)
        done = kernel.serve(ctypes.c_uint(code), shared, len(shared), label.encode(), line)
        if done != CLAIMED:
            os.close(line)
        if done < 0:
            raise OSError(errno.EINVAL, "Invalid argument")
        if done:
            driven.append((label, *(ctypes.c_int.in_dll(kernel, name).value for name in ("pin", "level"))))
        if isinstance(argument, bytes):
            return shared.raw
        argument[:] = shared.raw
        return 0

    def plug(chips):
        for name, label in chips.items():
            (tmp_path / name).write_text(label)
        return driven

    monkeypatch.delenv("GPIOZERO_PIN_FACTORY")
    monkeypatch.setattr(gate, "_DEVICES", tmp_path)
    monkeypatch.setattr(gate.fcntl, "ioctl", ioctl)
    return plug


@pytest.mark.parametrize(("active_high", "levels"), [(True, [0, 1, 0, 0]), (False, [1, 0, 1, 1])])
@pytest.mark.parametrize(
    ("chips", "header"),
    [(PI_5, "pinctrl-rp1"), ({"gpiochip0": "pinctrl-bcm2711", "gpiochip1": "raspberrypi-exp-gpio"}, "pinctrl-bcm2711")],
)
def test_the_header_s_pin_is_on_only_during_a_pulse(plug_in, chips, header, active_high, levels):
    driven = plug_in(chips)
    with closing(gate.Relay(GateConfig(pin=17, active_high=active_high, pulse_s=0.01))) as relay:
        relay.pulse()
        wait_for(lambda: len(driven) == 3)
    relay.close()
    relay.pulse()
    assert driven == [(header, 17, level) for level in levels]


def test_another_computer_s_pins_are_left_alone(plug_in):
    driven = plug_in({"gpiochip0": "INT34C5:00"})
    with pytest.raises(StationError, match="no GPIO chip of a Pi"):
        gate.Relay(GateConfig(pin=17))
    assert driven == []
