"""The start of every script."""

import sys

if sys.path and not sys.path[0]:
    del sys.path[0]  # the current folder, where a user's file could shadow the imports that follow
