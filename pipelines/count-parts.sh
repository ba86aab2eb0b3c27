#!/usr/bin/env bash
# Usage: count-parts.sh IMAGE_OR_VIDEO
# Counts dark parts on a bright tray, leaving out dust and the holes in the parts.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
exec cudavision -- "$1" cudaholefill invert=true max-hole-area=-1 max-speck-area=50 max-blobs=0 output=input
