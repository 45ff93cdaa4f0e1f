"""Train the classifier that verifies balls, robots and people, and write its weights."""

import argparse
import sys
from pathlib import Path

from hmm_imitation.recordings.output import validate_output_path
from hmm_imitation.training.verifier import procedure
from hmm_imitation.world.errors import InputError


def main() -> None:
    """Train on the directories on the command line, and on rendered frames."""
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, help="annotated match frames")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    arguments = parser.parse_args()
    try:
        if arguments.output.exists():
            raise InputError(f"{arguments.output}: exists; choose another output, or delete it")
        validate_output_path(arguments.output)
        sample_pairs = []
        for directory in arguments.directories:
            print(f"Reading {directory}", flush=True)
            sample_pairs.append(procedure.collect_match_samples(directory))
        print("Rendering and training", flush=True)
        networks = procedure.train_networks([procedure.collect_rendered_samples(), *sample_pairs])
        procedure.save_networks(networks, arguments.output)
    except InputError as error:
        sys.exit(f"error: {error}")
    print(f"{arguments.output}: written; select it with perception.verifier_weights")


if __name__ == "__main__":
    main()
