"""`vramscope selftest` runs this folder with `drive`, and the driver runs it with `job` for each job."""

import sys

if sys.argv[1:] == ["job"]:
    from job.server import serve

    serve()
else:
    from driver.main import main

    sys.exit(main(sys.argv[2:]))
