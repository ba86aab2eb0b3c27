#!/usr/bin/env bash
# Usage: follow-color.sh VIDEO HUE
# Prints the time and the center of the largest object of this hue, which dominant-hue.sh can tell you.
source "$(dirname "$0")/common.sh"
expect_arguments $# 2 2
cudavision -- "$1" cudaholefill channel=hue hue="$2" max-speck-area=20 max-blobs=1 |
  sed -nuE 's/ .*centroid-x=([0-9]+)[^,]*, centroid-y=([0-9]+).*/ \1 \2/p'
