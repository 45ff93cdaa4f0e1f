"""Entry point of `python -m hmm_imitation`, equivalent to the `hmm-imitation` command."""

from hmm_imitation.cli.main import main

main()
