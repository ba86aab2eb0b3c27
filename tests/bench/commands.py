#!/usr/bin/env python3
"""Times whole cudavision commands, start-up included, beside ffmpeg and OpenCV.

Usage: ./run bench commands [--video FILE] [--minutes N] [--only REGEX]
"""

import argparse
import importlib.util
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

FRAME_RATE = 25
FILE_COUNT = 16
PHOTO_COUNT = 1000
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
CUTS = ["cudahsvhist", "events-only=true"]
COUNTING = ["!", "cudamotion", "post-messages=false", "!", "cudatrack"]
COUNTING += ["lines=0%,70% 100%,70%", "events-only=true"]
CORNERS = [(154, 58), (1152, 101), (1216, 662), (64, 634)]
WARP = ["cudawarp", f"src-quad={CORNERS}", "width=1280", "height=720"]

# A process for each core, with one thread each, is OpenCV's fastest way.
OPENCV_SCRIPT = f"""
import cv2, multiprocessing, numpy, os
corners = [(-0.5, -0.5), (1279.5, -0.5), (1279.5, 719.5), (-0.5, 719.5)]
matrix = cv2.getPerspectiveTransform(numpy.float32({CORNERS}), numpy.float32(corners))
cv2.setNumThreads(1)
def warp(name):
    image = cv2.warpPerspective(cv2.imread("photos/" + name), matrix, (1280, 720))
    cv2.imwrite("peer/" + name, image, [cv2.IMWRITE_JPEG_QUALITY, 92])
os.mkdir("peer")
with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
    pool.map(warp, os.listdir("photos"))
"""


def time_command(*command: str) -> tuple[float, bytes]:
    """Returns the wall time in seconds, and stdout, which goes to a file."""
    with tempfile.TemporaryFile(dir=".") as output:
        start = time.perf_counter()
        subprocess.run(command, stdout=output, check=True)
        seconds = time.perf_counter() - start
        output.seek(0)
        return seconds, output.read()


def print_row(name: str, ours: str, peer: str = "") -> None:
    print(f"{name:<34}{ours:<32}{peer}", flush=True)


def format_rate(frame_count: int, seconds: float) -> str:
    return f"{frame_count / seconds:.0f} frames/s in {seconds:.2f} s"


def check(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"bench: {failure}")


def check_similar_images(first: str, second: str) -> None:
    log = time_command(*FFMPEG, "-i", first, "-i", second, "-lavfi", "psnr=f=-", "-f", "null", "-")
    psnr = float(re.findall(rb"psnr_avg:(\S+)", log[1])[0])
    check(psnr > 28, f"{first} and {second} differ, at {psnr} dB")


class Benchmark:
    """Makes its inputs in the current directory."""

    def __init__(self, video: Path | None, minutes: float) -> None:
        source = ["-i", str(video)] if video else ["-f", "lavfi", "-i", "testsrc2=1920x1080"]
        encoding = ["-c:v", "libx264", "-b:v", "4M", "-pix_fmt", "yuv420p", "-an"]
        scaling = ["-vf", f"scale=1920:1080,fps={FRAME_RATE}", "-t", "10"]
        time_command(*FFMPEG, *source, *scaling, *encoding, "clip.mp4")
        self.long_count = self.write_video("long.mp4", minutes)
        self.short_count = self.write_video("short.mp4", minutes / 6)
        time_command(
            *FFMPEG, "-i", "clip.mp4", "-frames", "1", "-s", "hd720", "-q", "2", "photo.jpg"
        )

    @staticmethod
    def write_video(name: str, minutes: float) -> int:
        """Repeats the clip whole, and returns the frame count."""
        copy = ["-c", "copy", "-f", "framecrc", "-"]
        clip_count = time_command(*FFMPEG, "-i", "clip.mp4", *copy)[1].count(b"\n0,")
        repeat_count = max(round(minutes * 60 * FRAME_RATE / clip_count), 1)
        time_command(
            *FFMPEG, "-stream_loop", str(repeat_count - 1), "-i", "clip.mp4", "-c", "copy", name
        )
        return clip_count * repeat_count

    def measure_cuts(self) -> None:
        seconds, _ = time_command("cudavision", "long.mp4", *CUTS)
        # ffmpeg's start-up is negligible, so the shorter video gives its rate.
        scdet = ["-vf", "scdet,metadata=print:key=lavfi.scd.score:file=-", "-f", "null", "-"]
        peer_seconds, scores = time_command(*FFMPEG, "-i", "short.mp4", *scdet)
        check(scores.count(b"lavfi.scd.score") == self.short_count, "ffmpeg skipped frames")
        peer = "ffmpeg scdet: " + format_rate(self.short_count, peer_seconds)
        print_row("cuts", format_rate(self.long_count, seconds), peer)

    def measure_counting(self) -> None:
        seconds, _ = time_command("cudavision", "long.mp4", *CUTS, *COUNTING)
        print_row("cuts, motion and counting", format_rate(self.long_count, seconds))

    def measure_files(self) -> None:
        names = [f"{index}.mp4" for index in range(FILE_COUNT)]
        for name in names:
            os.link("short.mp4", name)
        seconds, lines = time_command("cudavision", *names, *CUTS, *COUNTING)
        # Each of these files has one decoder, and a file alone has them all.
        expected = time_command("cudavision", "short.mp4", *CUTS, *COUNTING)[1].splitlines()
        field = b"input=7.mp4, "
        actual = [line.replace(field, b"") for line in lines.splitlines() if field in line]
        check(actual == expected, "a file's results differ between one decoder and several")
        print_row(
            f"the same, {FILE_COUNT} files", format_rate(FILE_COUNT * self.short_count, seconds)
        )

    def measure_json(self) -> None:
        quiet, _ = time_command("cudavision", "short.mp4", *CUTS)
        print_row("shorter video, events only", format_rate(self.short_count, quiet))
        for chain in (
            "cudahsvhist",
            "cudatilestats",
            "cudaholefill output=input",
            "cudamotion",
            "cudamotion post-messages=false ! cudatrack",
        ):
            seconds, lines = time_command("cudavision", "--json", "short.mp4", chain)
            check(lines.count(b"\n") == self.short_count, f"{chain} skipped frames")
            name = re.findall(r"cuda\w+", chain)[-1]
            print_row(f"shorter video, {name} --json", format_rate(self.short_count, seconds))

    def measure_photo(self) -> None:
        def time_median(make_command: Callable[[int], list[str]]) -> float:
            return statistics.median(time_command(*make_command(index))[0] for index in range(9))

        seconds = time_median(lambda i: ["cudavision", "photo.jpg", *WARP, "-o", f"ours{i}.jpg"])
        # ffmpeg takes the bottom left corner before the bottom right one.
        quad = ":".join(f"{CORNERS[index][0]}:{CORNERS[index][1]}" for index in (0, 1, 3, 2))
        peer = [*FFMPEG, "-i", "photo.jpg", "-vf", f"perspective={quad}", "-q", "2", "peer.jpg"]
        peer_seconds = time_median(lambda _: peer)
        check_similar_images("ours0.jpg", "peer.jpg")
        print_row("one 720p photo", f"{seconds:.3f} s", f"ffmpeg: {peer_seconds:.3f} s")

    def measure_photos(self) -> None:
        Path("photos").mkdir()
        for index in range(PHOTO_COUNT):
            shutil.copy("photo.jpg", f"photos/{index}.jpg")
        seconds, _ = time_command("cudavision", "photos", *WARP, "-o", "ours/{name}.jpg")
        check(len(os.listdir("ours")) == PHOTO_COUNT, "photos are missing")
        peer = "OpenCV: its Python module is not installed"
        if importlib.util.find_spec("cv2"):
            peer = f"OpenCV: {time_command(sys.executable, '-c', OPENCV_SCRIPT)[0]:.2f} s"
            check_similar_images("ours/0.jpg", "peer/0.jpg")
        print_row(f"{PHOTO_COUNT} photos", f"{seconds:.2f} s", peer)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench commands", description=__doc__)
    parser.add_argument("--video", type=lambda text: Path(text).resolve(), help="footage to repeat")
    has_gpu = shutil.which("nvidia-smi") is not None
    parser.add_argument(
        "--minutes", type=float, default=30 if has_gpu else 1, help="of the long video"
    )
    parser.add_argument("--only", default="", help="cuts, counting, files, json, photo or photos")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        benchmark = Benchmark(arguments.video, arguments.minutes)
        # This fills GStreamer's registry.
        time_command("cudavision", "photo.jpg", "identity")
        for name in ("cuts", "counting", "files", "json", "photo", "photos"):
            if re.search(arguments.only, name):
                getattr(benchmark, f"measure_{name}")()


if __name__ == "__main__":
    main()
