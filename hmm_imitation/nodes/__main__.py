"""Entry point: `python -m hmm_imitation.nodes NAME` equals `ros2 run hmm_imitation NAME`."""

import sys

from hmm_imitation.nodes.main import main

main(sys.argv.pop(1))
