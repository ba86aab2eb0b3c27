#!/usr/bin/env bash
# Usage: covered-lens.sh VIDEO
# Prints active=< 0 > when the lens is covered or out of focus, and active=<  > when the image is sharp again.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
# At a fixed small width, noise averages out and one limit suits every camera.
exec cudavision -- "$1" cudawarp width=256 \
  ! cudatilestats source=detail columns=1 rows=1 below=0.01 events-only=true
