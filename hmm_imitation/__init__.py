"""Learn skills and teamwork from a demonstration, for RoboCup Middle Size League robots."""

from pkgutil import extend_path

# Extend the package path so that the generated `msg` subpackage is found; it is in colcon's install
# tree, beside a copy of this package.
__path__ = extend_path(__path__, __name__)
