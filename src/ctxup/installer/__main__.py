"""The entry point for `python -I -B SOURCE/ctxup/installer`, where SOURCE is a wheel or a checkout's src folder."""

import os
import sys

if __name__ == "__main__":
    # Python put this folder on the import path, but the imports need SOURCE.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(sys.path[0])))

    from ctxup.installer.main import main

    sys.exit(main(sys.argv[1:]))
