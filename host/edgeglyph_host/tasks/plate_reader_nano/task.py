"""The plate reader's training, for a network a sixth of its size."""

from edgeglyph_host.tasks.plate_reader.network import NANO
from edgeglyph_host.tasks.plate_reader.task import PlateReaderTask


class PlateReaderNanoTask(PlateReaderTask):
    size = NANO


TASK = PlateReaderNanoTask
