#!/usr/bin/env bash
# Usage: whiteboard.sh PHOTO QUAD OUT.png
# QUAD is the board's corners: top left, top right, bottom right, bottom left.
# The output has the board's own shape.
source "$(dirname "$0")/common.sh"
expect_arguments $# 3 3
exec cudavision -o "$3" -- "$1" cudawarp src-quad="$2" interpolation=cubic border=replicate
