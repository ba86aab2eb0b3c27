#!/usr/bin/env python3
"""Draw the benchmark's JSON, on standard input, as an SVG chart of the 1080p kernels and peers."""

import json
import sys

# OpenCV CUDA has no package to run beside ours: its times (us) were measured separately.
JOBS = [
    ("Mean shift", "meanshift RGBA", ("OpenCV CUDA*", 3337.0)),
    ("Mean shift, large radii", "meanshift-20-40 RGBA", ("OpenCV CUDA*", 12976.0)),
    ("Histogram and shots", "hsvhist RGBA", None),
    ("Motion", "motion NV12", ("OpenCV CUDA*, at full size", 147.0)),
    ("Specks removed", "specks GRAY8", ("OpenCV CUDA*, labels alone", 51.9)),
    ("Tile statistics", "tiles GRAY8", None),
    ("Warp, linear", "warp RGBA", ("OpenCV CUDA*", 15.9)),
    ("Warp, cubic", "warp-cubic RGBA", None),
]
LEFT, SPAN, ROW = 170, 380, 44


def format_bar(y: int, fraction: float, color: str, label: str) -> str:
    width = SPAN * fraction
    return (
        f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="15" fill="{color}"/>'
        f'<text x="{LEFT + width + 6:.0f}" y="{y + 12}">{label}</text>'
    )


def main() -> None:
    rows = {row["case"]: row for row in json.load(sys.stdin)}
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{ROW * len(JOBS) + 44}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>\n'
        '<text x="10" y="22" font-weight="bold">Kernel time at 1080p, against the best peer '
        "(* measured separately)</text>"
    )
    for index, (title, job, baseline) in enumerate(JOBS):
        row = rows[f"{job} 1920x1080 photo"]
        peer, peer_time = baseline or (row["peer"], row["peer_us"])
        our_time, y = row["alone"], 40 + ROW * index
        print(f'<text x="10" y="{y + 20}">{title}</text>')
        print(
            format_bar(
                y,
                our_time / peer_time,
                "#1a7f4b",
                f"{our_time:g} µs, {peer_time / our_time:.1f} times as fast",
            )
        )
        print(format_bar(y + 17, 1, "#b8bec6", f"{peer_time:g} µs, {peer}"))
    print("</svg>")


if __name__ == "__main__":
    main()
