"""What a board can be asked."""

import ctypes
import itertools
import math
import secrets
import threading
from dataclasses import dataclass
from typing import Self, TypeVar

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.link import ATTEMPTS, SIMULATED_ATTEMPTS, BoardError, Link
from edgeglyph.engines.fpga.protocol import CHUNK_BYTES, Command, Header, Hello, ModelEntry, Sender, Status

Record = TypeVar("Record", bound=ctypes.Structure)
EXPORT_AGAIN = "export again, and flash both the bitstream and the image"
PROBLEMS = {
    Status.OTHER_VERSION: f"speaks another version of the protocol than {protocol.VERSION}; {EXPORT_AGAIN}",
    Status.BAD_REQUEST: "did not understand a request",
    Status.NO_MODEL: "does not hold this model",
    Status.STALE: "kept being reset, or interrupted by another sender",
    Status.DAMAGED: "found a model damaged; flash the image again",
    Status.OTHER_BITSTREAM: f"holds models that were made for another bitstream; {EXPORT_AGAIN}",
}
_FLASH_CYCLES_PER_WORD = 140
_SLOWEST_CLOCK_HZ = 1_000_000


class RefusedError(BoardError):
    def __init__(self, port: str, status: int) -> None:
        super().__init__(f"the board at {port} {PROBLEMS.get(status, f'gave the unknown status {status}')}")  # type: ignore[call-overload]
        self.status = status


@dataclass(frozen=True)
class Result:
    output: bytes
    cycles: int
    """From the input in the board's memory to the output in its memory."""


class BoardClient:
    """Threads may share it. It waits minutes for a reply if the board says that it is simulated, or if `patient`."""

    def __init__(self, port: str, *, patient: bool = False) -> None:
        self.link = Link(port, SIMULATED_ATTEMPTS if patient else ATTEMPTS)
        self._busy = threading.RLock()
        self._uploads: dict[bytes, tuple[int, bytes]] = {}
        try:
            self.identity = self.hello()
        except BoardError:
            self.close()
            raise
        if self.identity.simulated:
            self.link.attempts = SIMULATED_ATTEMPTS

    def hello(self) -> Hello:
        return self._record(Hello, self._ask(Command.HELLO, _new_token())[1])

    def models(self) -> list[ModelEntry]:
        """Those that it can run now."""
        entries = []
        for index in range(protocol.MAX_MODELS + 1):
            try:
                entries.append(self._record(ModelEntry, self._ask(Command.DESCRIBE, _new_token(), index)[1]))
            except RefusedError as error:
                if error.status == Status.NO_MODEL:
                    break
                if error.status not in (Status.DAMAGED, Status.OTHER_BITSTREAM):
                    raise
        return entries

    def upload(self, address: int, compiled: bytes) -> ModelEntry:
        """It lasts until a reset or the next upload."""
        entry, token = ModelEntry.from_buffer_copy(compiled), _new_token()
        if entry.design != self.identity.design:
            raise BoardError(f"the board at {self.link.port} has another release's bitstream; {EXPORT_AGAIN}")
        # The entry comes last, so that the board never lists a model of which it has only a part.
        entry_bytes = ctypes.sizeof(entry)
        unlisted = bytes(entry_bytes) + compiled[entry_bytes:]
        with self._busy:
            for offset in range(0, len(compiled), CHUNK_BYTES):
                self._ask(Command.UPLOAD, token, offset, address, unlisted[offset : offset + CHUNK_BYTES])
            self._ask(Command.UPLOAD, _new_token(), 0, address, bytes(entry))
        self.keep_spare(address, compiled)
        return entry

    def keep_spare(self, address: int, compiled: bytes) -> None:
        """For `run` to upload if the board has lost this model, or finds it damaged."""
        self._uploads[bytes(ModelEntry.from_buffer_copy(compiled).sha256)] = address, compiled

    def run(self, model: ModelEntry, input_bytes: bytes) -> Result:
        if len(input_bytes) != model.input.size_bytes:
            raise BoardError(f"the model takes {model.input.size_bytes} bytes, not {len(input_bytes)}")
        with self._busy:
            for attempt in itertools.count(1):
                try:
                    return self._run_once(model, input_bytes)
                except RefusedError as error:
                    upload = self._uploads.get(bytes(model.sha256))
                    is_lost = upload and error.status in (Status.NO_MODEL, Status.DAMAGED)
                    if attempt == ATTEMPTS or not (is_lost or error.status in (Status.STALE, Status.DAMAGED)):
                        raise
                    if upload and is_lost:
                        self.upload(*upload)
        raise AssertionError

    def close(self) -> None:
        self.link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_once(self, model: ModelEntry, input_bytes: bytes) -> Result:
        token, identifier = _new_token(), protocol.model_id(bytes(model.sha256))
        for offset in range(0, len(input_bytes), CHUNK_BYTES):
            cycles = 0 if offset else model.load_cycles + model.words * _FLASH_CYCLES_PER_WORD
            cycles += model.run_cycles if offset + CHUNK_BYTES >= len(input_bytes) else 0
            chunk = input_bytes[offset : offset + CHUNK_BYTES]
            reply, output = self._ask(Command.INFER, token, offset, identifier, chunk, cycles / self.identity.clock_hz)
        chunks = [output]
        for offset in range(CHUNK_BYTES, model.output.size_bytes, CHUNK_BYTES):
            chunks.append(self._ask(Command.OUTPUT, token, offset)[1])
        output = b"".join(chunks)
        if not 0 <= len(output) - model.output.size_bytes < 4:
            raise BoardError(f"the board at {self.link.port} sent {len(output)} bytes, not {model.output.size_bytes}")
        return Result(output[: model.output.size_bytes], reply.value)

    def _ask(
        self, command: Command, token: int, offset: int = 0, value: int = 0, payload: bytes = b"", work_s: float = 0
    ) -> tuple[Header, bytes]:
        request = Header(protocol.VERSION, command, Sender.HOST, 0, token, offset, value)
        with self._busy:
            reply, answer = self.link.exchange(request, payload, work_s=work_s)
        if status := reply.status if reply.version == protocol.VERSION else Status.OTHER_VERSION:
            raise RefusedError(self.link.port, status)
        return reply, answer

    def _record(self, kind: type[Record], payload: bytes) -> Record:
        if len(payload) != ctypes.sizeof(kind):
            raise BoardError(f"the board at {self.link.port} sent a {kind.__name__} of {len(payload)} bytes")
        record = kind.from_buffer_copy(payload)
        if not _is_possible(record):
            raise BoardError(f"the board at {self.link.port} sent an impossible {kind.__name__}; {EXPORT_AGAIN}")
        return record


def _is_possible(record: ctypes.Structure) -> bool:
    if isinstance(record, Hello):
        return bool(record.clock_hz >= _SLOWEST_CLOCK_HZ)
    return all(
        end.size_bytes == math.prod(filter(None, end.shape)) and 0 < end.scale < math.inf
        for end in (record.input, record.output)
    )


def _new_token() -> int:
    return secrets.randbelow((1 << 32) - 1) + 1
