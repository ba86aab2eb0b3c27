#!/usr/bin/env python3
"""Run NumPy arrays through the elements. This example flattens a noisy image."""

from typing import TypeAlias

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Image: TypeAlias = NDArray[np.uint8]  # rows, columns, and R, G, B


class Filter:
    def __init__(self, elements: str) -> None:
        Gst.init([])
        self.pipeline = Gst.parse_launch(
            f"appsrc name=in format=time ! {elements} ! appsink name=out sync=false"
        )
        self.pipeline.set_state(Gst.State.PLAYING)

    def __call__(self, image: Image) -> Image:
        height, width, _ = image.shape
        # GStreamer pads each row to a multiple of 4 bytes.
        rows = np.pad(image.reshape(height, -1), ((0, 0), (0, -3 * width % 4)))
        source = self.pipeline.get_by_name("in")
        source.props.caps = Gst.Caps.from_string(
            f"video/x-raw,format=RGB,width={width},height={height},framerate=30/1"
        )
        source.emit("push-buffer", Gst.Buffer.new_wrapped(rows.tobytes()))
        while not (
            sample := self.pipeline.get_by_name("out").emit("try-pull-sample", Gst.SECOND // 10)
        ):
            if error := self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
                raise RuntimeError(error.parse_error()[0].message)
        caps, buffer = sample.get_caps(), sample.get_buffer()
        width, height = (caps.get_structure(0).get_value(side) for side in ("width", "height"))
        data = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)
        return data.reshape(height, -1)[:, : 3 * width].reshape(height, width, 3)

    def close(self) -> None:
        self.pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    flatten = Filter("cudameanshift post-messages=false")
    noisy = np.random.default_rng(0).integers(120, 131, (50, 101, 3), np.uint8)
    flat = flatten(noisy)
    print(f"{flat.shape}: deviation {noisy.std():.1f} became {flat.std():.1f}")
    flatten.close()
