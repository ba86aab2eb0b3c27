#!/usr/bin/env bash
# Usage: frozen-picture.sh VIDEO
# Prints active=< 0 > once the video has been static for a second, and active=<  > once it has moved for one.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
# One frame a second is compared, or every frame of slower video. Shrinking hides what keyframes change,
# but not a sensor's noise, which is at least 0.1.
exec cudavision -- "$1" videorate ! 'video/x-raw,framerate=1/1;video/x-raw,framerate=[1/3600,1/1]' \
  ! cudawarp width=32 ! cudatilestats source=difference columns=1 rows=1 below=0.06 hold=1s events-only=true
