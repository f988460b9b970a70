"""`python -m craniofacial` is the `craniofacial` command."""

import sys

from craniofacial.cli.main import main

sys.exit(main())
