"""Build script for pip; colcon uses CMakeLists.txt. The wheel includes `msg/` and `gazebo/`."""

from setuptools import find_packages, setup

DATA_PACKAGES = {
    "hmm_imitation.messages.msg": "msg",
    "hmm_imitation.nodes.gazebo.files": "gazebo",
}

setup(
    packages=[*find_packages(include=["hmm_imitation*"]), *DATA_PACKAGES],
    package_dir=DATA_PACKAGES,
    package_data={"": ["*.xml", "assets/*"], **{package: ["*"] for package in DATA_PACKAGES}},
    include_package_data=False,
)
