"""Stands in for a Pico's `machine` and `time` under MicroPython's Unix port. edgeglyph_host.mcu.modelled drives it.

Time passes only while the firmware sleeps or uses I2C, so a run repeats exactly however busy the computer is.
"""

import binascii
import json
import os
import sys

import micropython

_TICKS = 1 << 30
_channel = open(int(os.getenv("PICO_CHANNEL")), "r+b")  # noqa: SIM115
_now_us = _until_us = 0
_has_diodes = _forbids_allocation = False
_contacts = []  # Each closed key's row pin and column pin.
_pulled_low = bytearray(30)
_reads_low = bytearray(30)
mem32 = {}


def ask(*request):
    """Callers unlock the heap first."""
    _channel.write(json.dumps(request).encode() + b"\n")
    line = _channel.readline()
    if not line:
        sys.exit()
    return json.loads(line)


def _lock_heap():
    if _forbids_allocation:
        micropython.heap_lock()


def _unlock_heap():
    if _forbids_allocation:
        micropython.heap_unlock()


def _pass_time(duration_us):
    global _now_us, _until_us, _contacts, _has_diodes, _forbids_allocation
    _now_us += duration_us
    if WDT.timeout_us and _now_us - WDT.fed_us > WDT.timeout_us:
        _unlock_heap()
        print("the watchdog would restart the Pico")
        sys.exit(1)
    if _now_us >= _until_us and duration_us >= 100:  # So never in the middle of a scan.
        _unlock_heap()
        run_us, _contacts, _has_diodes, _forbids_allocation, received = ask("paused", WDT.longest_unfed_us)
        _until_us = _now_us + run_us
        UART.received += binascii.unhexlify(received)
        _lock_heap()


class time:
    @staticmethod
    def sleep_us(duration):
        _pass_time(duration)

    @staticmethod
    def sleep_ms(duration):
        _pass_time(1000 * duration)

    @staticmethod
    def ticks_us():
        return _now_us % _TICKS

    @staticmethod
    def ticks_ms():
        return (_now_us // 1000 - 2000) % _TICKS  # Wraps early, as a Pico's does after twelve days.

    @staticmethod
    def ticks_add(ticks, delta):
        return (ticks + delta) % _TICKS

    @staticmethod
    def ticks_diff(later, earlier):
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2


class Pin:
    IN, OPEN_DRAIN, PULL_UP = 0, 2, 1

    def __init__(self, number, mode=None, pull=None, *, value=1):
        self.number, self._mode, self._pull = number, mode, pull
        _pulled_low[number] = not value

    def __call__(self, value=None):
        if value is None:
            return 0 if _reads_low[self.number] or self._pull != Pin.PULL_UP else 1
        if self._mode != Pin.OPEN_DRAIN:
            raise ValueError("two closed keys would short this row")
        _pulled_low[self.number] = not value
        _settle()
        return None


def _settle():
    """A closed key takes its column low with its row. Without diodes, it also takes its row low with its column."""
    for pin in range(len(_reads_low)):
        _reads_low[pin] = _pulled_low[pin]
    is_spreading = True
    while is_spreading:
        is_spreading = False
        for row, column in _contacts:
            if _reads_low[row] != _reads_low[column] and (_reads_low[row] or not _has_diodes):
                _reads_low[row] = _reads_low[column] = is_spreading = True


class UART:
    received = b""

    def __init__(self, index, baudrate, *, tx, rx, txbuf, rxbuf):
        if (index, tx.number % 16, rx.number % 16) != (0, 0, 1):
            raise ValueError("bad pin")
        self._txbuf, self._rxbuf = txbuf, rxbuf

    def write(self, content, length):
        _unlock_heap()
        sent = binascii.hexlify(content[: min(length, self._txbuf)]).decode()
        UART.received += binascii.unhexlify(ask("transmit", sent))
        _lock_heap()

    def any(self):
        if len(UART.received) > self._rxbuf:
            _unlock_heap()
            UART.received = UART.received[: self._rxbuf]
            _lock_heap()
        return len(UART.received)

    def readinto(self, buffer, count):
        _unlock_heap()
        buffer[:count], UART.received = UART.received[:count], UART.received[count:]
        _lock_heap()
        return count


class I2C:
    def __init__(self, index, *, sda, scl, freq):
        if (sda.number % 4, scl.number % 4) != (2 * index, 2 * index + 1):
            raise ValueError("bad pin")
        self._freq = freq

    def writeto_mem(self, address, register, content, *, addrsize=8):
        _unlock_heap()
        self._transfer("i2c_write", address, register, binascii.hexlify(content).decode())
        _lock_heap()
        _pass_time(9 * (len(content) + 1 + addrsize // 8) * 1_000_000 // self._freq)

    def readfrom_mem(self, address, register, count, *, addrsize=8):
        return binascii.unhexlify(self._transfer("i2c_read", address, register, count))

    def _transfer(self, *request):
        answer = ask(*request)
        if answer is None:
            raise OSError(5)
        return answer


class PWM:
    def __init__(self, pin, *, freq, duty_u16):
        pass


class WDT:
    timeout_us = fed_us = longest_unfed_us = 0

    def __init__(self, *, timeout):
        WDT.timeout_us, WDT.fed_us = 1000 * timeout, _now_us

    def feed(self):
        WDT.longest_unfed_us = max(WDT.longest_unfed_us, _now_us - WDT.fed_us)
        WDT.fed_us = _now_us
