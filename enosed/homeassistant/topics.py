"""Where one sensor's messages go. Only checked names are in a topic, never a label."""

from dataclasses import dataclass

RETAINED = ("availability", "phase", "air", "odour", "state", "status", "values")


@dataclass(frozen=True)
class Topics:
    root: str
    """`enosed/<node>`"""
    sensor: str
    device_id: str
    """Made of the installation's stored id, so it is the same after a change of node or host name."""
    discovery_prefix: str | None

    def __call__(self, leaf: str) -> str:
        return f"{self.root}/{self.sensor}/{leaf}"

    @property
    def node_availability(self) -> str:
        return f"{self.root}/availability"

    @property
    def discovery(self) -> str | None:
        return self.discovery_prefix and f"{self.discovery_prefix}/device/{self.device_id}/config"

    @property
    def retained(self) -> list[str]:
        return [*map(self, RETAINED), *([self.discovery] if self.discovery else [])]
