"""From a YAML file to a `Plan`, or to every reason why it cannot be one."""

from runtime.config.report import ConfigError
from runtime.config.swarm import embedder_of, from_mapping, load, store_of

__all__ = ["ConfigError", "embedder_of", "from_mapping", "load", "store_of"]
