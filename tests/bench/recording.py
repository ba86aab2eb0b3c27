#!/usr/bin/env python3
"""Measures what a killed recording loses, and cudavision's memory over long runs.

Usage: ./run tests/bench/recording.py [kills | reconnections | ended-audio]...
"""

import contextlib
import datetime
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/tools/cudavision/cudavision"
CHAIN = ["cudatilestats", "columns=1", "rows=1"]


@contextlib.contextmanager
def start_process(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def start_camera(session: str) -> Iterator[str]:
    with start_process(ROOT / "tests/pipelines/mock_camera.py", session) as camera:
        yield next(read_lines(camera)).strip()


def read_lines(process: subprocess.Popen[str]) -> Iterator[str]:
    return iter(process.stdout or [])


def get_resident_megabytes(process: subprocess.Popen[str]) -> float:
    return (
        int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
        / 1000
    )


def count_decoded_frames(path: Path) -> int:
    pipeline = f"filesrc location={path} ! decodebin ! video/x-raw ! fakesink silent=false"
    output = subprocess.run(
        ["gst-launch-1.0", "-v", *pipeline.split()], capture_output=True, text=True, check=False
    )
    return output.stdout.count("last-message = chain")


def measure_kill(directory: Path, index: int) -> float:
    """Returns the seconds from the end of the playable video to the kill."""
    choices = random.Random(index)
    path = directory / f"{index}.{choices.choice(['mp4', 'mov', 'mkv', 'webm'])}"
    audio = choices.choice(["none", "sent", "0.5"])
    with (
        start_camera(f"audio={audio}") as url,
        start_process(PROGRAM, "--json", url, *CHAIN, "-o", path) as process,
    ):
        first = next(result for result in map(json.loads, read_lines(process)) if "frame" in result)
        with ThreadPoolExecutor() as reader:
            reader.submit(list, read_lines(process))
            time.sleep(choices.uniform(2, 6))
            process.kill()
            recorded = time.time() - datetime.datetime.fromisoformat(first["wall-time"]).timestamp()
    frame_count = count_decoded_frames(path)
    return recorded - frame_count / 30 if frame_count > 0 else float("inf")


def measure_kills(directory: Path) -> None:
    with ThreadPoolExecutor(5) as pool:
        losses = sorted(pool.map(lambda index: measure_kill(directory, index), range(100)))
    print(
        f"100 kills: {losses[50]:.2f} s lost at the median, {losses[-1]:.2f} s at most (target: 2)"
    )


def measure_reconnections(directory: Path) -> None:
    sizes = []
    command: list[str | Path] = [*CHAIN, "-o", directory / "out.mp4"]
    with (
        start_camera("frames=12,audio=sent") as url,
        start_process(PROGRAM, "--json", url, *command) as process,
    ):
        for result in map(json.loads, read_lines(process)):
            if result.get("status") == "online":
                sizes.append(get_resident_megabytes(process))
                if len(sizes) > 100:
                    break
    print(
        "MB after 10, 50 and 100 reconnections:",
        *(f"{sizes[count]:.0f}" for count in (10, 50, 100)),
    )


def measure_ended_audio(directory: Path) -> None:
    # The noise makes the encoded video large enough to show if it is queued.
    pipeline = (
        f"matroskamux name=m ! filesink location={directory}/in.mkv "
        "videotestsrc pattern=snow num-buffers=36000 ! "
        "video/x-raw,format=I420,width=96,height=64,framerate=10/1 ! "
        "x264enc speed-preset=ultrafast ! m. "
        "audiotestsrc num-buffers=100 ! avenc_aac ! m."
    )
    subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()], check=True)
    for name in ("out.mp4", "out.mkv"):
        with start_process(
            PROGRAM, directory / "in.mkv", *CHAIN, "--overwrite", "-o", directory / name
        ) as process:
            sizes = [
                get_resident_megabytes(process)
                for i, _ in enumerate(read_lines(process))
                if i in (3000, 18000, 30000)
            ]
            process.wait()
        file_size = (directory / name).stat().st_size / 1e6
        print(
            f"MB after 5, 30 and 50 minutes of {name} ({file_size:.0f} MB):",
            *(f"{size:.0f}" for size in sizes),
        )


def main() -> None:
    cases = {
        "kills": measure_kills,
        "reconnections": measure_reconnections,
        "ended-audio": measure_ended_audio,
    }
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as directory:
            cases[name](Path(directory))


if __name__ == "__main__":
    main()
