#!/usr/bin/env bash
# Usage: camera.sh /dev/videoN | rtsp://ADDRESS | test[:FRAMES]
# Watches a camera until Ctrl-C and prints which of 4 by 3 zones have motion.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
case $1 in
  test) camera=testbin://video,is-live=true,pattern=ball ;;
  test:*) camera=testbin://video,is-live=true,pattern=ball,num-buffers=${1#test:} ;;
  *) camera=$1 ;;
esac
# A zone of the mask has detail if a blob's outline runs through it.
exec cudavision -- "$camera" cudamotion absorb-time=20s output=mask post-messages=false \
  ! cudatilestats source=detail columns=4 rows=3 above=0 events-only=true
