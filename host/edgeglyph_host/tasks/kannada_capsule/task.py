"""A task of its own, so that the capsule network can ship beside the default one."""

from typing import ClassVar

from edgeglyph_host.tasks.kannada.network import NETWORKS
from edgeglyph_host.tasks.kannada.task import KannadaTask, Networks


class KannadaCapsuleTask(KannadaTask):
    networks: ClassVar[Networks] = {name: network for name, network in NETWORKS.items() if name.startswith("capsule")}


TASK = KannadaCapsuleTask
