"""From a YAML file to a `Plan`, or to every reason why it cannot be one."""

from runtime.config.report import ConfigError
from runtime.config.swarm import from_mapping, load, store_of

__all__ = ["ConfigError", "from_mapping", "load", "store_of"]
