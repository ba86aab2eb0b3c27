#!/usr/bin/env python3
"""Run a pipeline and print the cudavision elements' messages as JSON Lines.

Usage: messages.py videotestsrc num-buffers=3 ! cudahsvhist ! fakesink
"""

import json
import signal
import sys
from typing import Any

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

TIMES = {"timestamp", "stream-time", "running-time", "duration"}
PACKED_TYPES: dict[str, Any] = {"histogram": "I", "sum": "Q", "min": "I", "max": "I", "mean": "d"}


def to_json(name: str, value: Any) -> Any:
    """Convert a field's value to JSON-compatible types."""
    if isinstance(value, Gst.Structure):
        names = [value.nth_field_name(i) for i in range(value.n_fields())]
        return {field: to_json(field, value.get_value(field)) for field in names}
    if isinstance(value, Gst.ValueArray):
        return [to_json(name, item) for item in value.array]
    if isinstance(value, GLib.Bytes):
        return memoryview(value.get_data()).cast(PACKED_TYPES[name]).tolist()
    return None if name in TIMES and value == Gst.CLOCK_TIME_NONE else value


def is_result(message: Gst.Message) -> bool:
    if message.type != Gst.MessageType.ELEMENT:
        return False
    factory = message.src.get_factory()
    return factory is not None and factory.get_plugin_name() == "cudavision"


def print_messages(bus: Gst.Bus) -> None:
    while True:
        # Python sees Ctrl-C only between calls.
        message = bus.timed_pop(100 * Gst.MSECOND)
        if message is None:
            continue
        if message.type == Gst.MessageType.EOS:
            return
        if message.type == Gst.MessageType.ERROR:
            sys.exit(f"{message.src.name}: {message.parse_error()[0].message}")
        if message.type == Gst.MessageType.WARNING:
            print(f"{message.src.name}: {message.parse_warning()[0].message}", file=sys.stderr)
        if is_result(message):
            fields = to_json("", message.get_structure())
            print(json.dumps({"element": message.src.name, **fields}), flush=True)


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        sys.exit(__doc__)
    Gst.init([])
    try:
        pipeline = (
            Gst.parse_launch(arguments[0]) if len(arguments) == 1 else Gst.parse_launchv(arguments)
        )
    except GLib.Error as error:
        sys.exit(error.message)
    if not isinstance(pipeline, Gst.Pipeline):
        sys.exit("a pipeline needs a source and a sink")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        print_messages(pipeline.get_bus())
    except KeyboardInterrupt:
        # Lets muxers finish their files.
        pipeline.send_event(Gst.Event.new_eos())
        print_messages(pipeline.get_bus())
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main(sys.argv[1:])
