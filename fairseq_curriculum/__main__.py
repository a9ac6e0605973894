"""`python -m fairseq_curriculum` is the `fairseq-curriculum` command."""

import sys

from fairseq_curriculum.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
