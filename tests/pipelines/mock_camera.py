#!/usr/bin/env python3
"""A scripted network camera on loopback. It prints its address, with the password that it requires.

Each SESSION describes one connection that plays, and the last one repeats. It is a comma-separated
list of the fields of Session, as in "frames=30,width=640,audio=listed,end=stall".
"""

import argparse
import contextlib
import dataclasses
import itertools
import re
import socket
import ssl
import struct
import subprocess
import threading
import time

CREDENTIALS = "Basic dXNlcjpzZWNyZXQ="  # user:secret
GOP_LENGTH = 30


@dataclasses.dataclass
class Session:
    frames: int = 10**9
    width: int = 320
    height: int = 240
    rate: int = 30
    audio: str = "none"  # "none", "listed" (but not sent), "sent", or a number of seconds
    audio_rate: int = 8000
    delay: float = 0.0  # seconds before the first packet
    end: str = "drop"  # "drop" closes the connection, and "stall" keeps it open

    @classmethod
    def parse(cls, text):
        fields = dict(field.split("=") for field in text.split(",") if field)
        return cls(**{name: type(getattr(cls, name))(value) for name, value in fields.items()})


def encode_frames(session, count, encoder):
    command = (
        f"gst-launch-1.0 -q videotestsrc pattern=ball num-buffers={count} ! "
        f"video/x-raw,format=I420,width={session.width},height={session.height},"
        f"framerate={session.rate}/1 ! {encoder} ! fdsink"
    )
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout


def encode_gop(session):
    """Returns each frame's RTP payloads."""
    stream = encode_frames(
        session, GOP_LENGTH, "x264enc tune=zerolatency ! rtph264pay ! rtpstreampay"
    )
    frames, offset = [[]], 0
    while offset < len(stream):
        size, _, marker = struct.unpack_from(">HBB", stream, offset)
        frames[-1].append(stream[offset + 14 : offset + 2 + size])
        if marker & 0x80:
            frames.append([])
        offset += 2 + size
    return frames[:GOP_LENGTH]


def pace_frames(session):
    start = time.monotonic() + session.delay
    for index in range(session.frames):
        time.sleep(max(0, start + index / session.rate - time.monotonic()))
        yield index


def send_rtp(session, gop, send):
    sequences = [itertools.count(), itertools.count()]

    def send_packet(track, payload_type, timestamp, payload):
        header = struct.pack(
            ">BBHII",
            0x80,
            payload_type,
            next(sequences[track]) % 2**16,
            timestamp % 2**32,
            track + 1,
        )
        send(track, header + payload)

    audio_seconds = float({"none": 0, "listed": 0, "sent": "inf"}.get(session.audio, session.audio))
    sample_count = 0
    for index in pace_frames(session):
        payloads = gop[index % GOP_LENGTH]
        for position, payload in enumerate(payloads, 1):
            send_packet(
                0,
                96 | (0x80 if position == len(payloads) else 0),
                index * 90000 // session.rate,
                payload,
            )
        while sample_count < min((index + 1) / session.rate, audio_seconds) * session.audio_rate:
            send_packet(1, 97, sample_count, (b"\x20" * 8 + b"\xa0" * 8) * 10)
            sample_count += 160


def make_sdp(session):
    audio = f"m=audio 0 RTP/AVP 97\r\na=rtpmap:97 PCMU/{session.audio_rate}\r\na=control:track1\r\n"
    return (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
        "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track0\r\n"
        + (audio if session.audio != "none" else "")
        # As many cameras do, it lists a stream on which it sends nothing.
        + "m=application 0 RTP/AVP 107\r\na=rtpmap:107 vnd.onvif.metadata/90000\r\n"
        "a=control:track2\r\n"
    )


class Camera:
    def __init__(self, protocol, sessions):
        self.protocol = protocol
        self.pending = [(session, encode_gop(session)) for session in sessions]

    def take_session(self):
        return self.pending.pop(0) if len(self.pending) > 1 else self.pending[0]

    def serve_client(self, client):
        with contextlib.suppress(OSError):
            if self.protocol == "tls":
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain("camera.pem")
                client = context.wrap_socket(client, server_side=True)
            with client:
                session = (
                    self.serve_http(client) if self.protocol == "http" else self.serve_rtsp(client)
                )
                while session and session.end == "stall" and client.recv(4096):
                    pass

    def serve_http(self, client):
        client.recv(4096)
        session, _ = self.take_session()
        image = encode_frames(session, 1, "jpegenc")
        client.sendall(
            b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
        )
        for _ in pace_frames(session):
            client.sendall(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                % (len(image), image)
            )
        return session

    def serve_rtsp(self, client):
        destinations = {}
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            while request := client.recv(4096).decode("latin-1"):
                status, headers, body = self.answer_request(request, destinations, client, udp)
                sequence = re.search(r"CSeq: \d+", request)[0]
                client.sendall(f"RTSP/1.0 {status}\r\n{sequence}\r\n{headers}\r\n{body}".encode())
                if request.startswith("PLAY"):
                    session, gop = self.take_session()
                    send_rtp(
                        session, gop, lambda track, packet: destinations.get(track, len)(packet)
                    )
                    return session
        return None

    def answer_request(self, request, destinations, client, udp):
        if CREDENTIALS not in request:
            return "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n', ""
        if request.startswith("OPTIONS"):
            return "200 OK", "Public: DESCRIBE, SETUP, PLAY, TEARDOWN\r\n", ""
        if request.startswith("DESCRIBE"):
            sdp = make_sdp(self.pending[0][0])
            return "200 OK", f"Content-Type: application/sdp\r\nContent-Length: {len(sdp)}\r\n", sdp
        if not request.startswith("SETUP"):
            return "200 OK", "Session: 1\r\n", ""
        track = int(re.search(r"track(\d)", request)[1])
        if ports := re.search(r"client_port=(\d+)-\d+", request):
            destinations[track] = lambda packet: udp.sendto(packet, ("127.0.0.1", int(ports[1])))
            return "200 OK", f"Session: 1\r\nTransport: RTP/AVP;unicast;{ports[0]}\r\n", ""
        if self.protocol == "udp":
            return "461 Unsupported Transport", "", ""
        channels = re.search(r"interleaved=(\d+)-\d+", request)
        destinations[track] = lambda packet: client.sendall(
            struct.pack(">cBH", b"$", int(channels[1]), len(packet)) + packet
        )
        return "200 OK", f"Session: 1\r\nTransport: RTP/AVP/TCP;unicast;{channels[0]}\r\n", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--protocol",
        choices=["tcp", "udp", "tls", "http"],
        default="tcp",
        help="tls reads camera.pem",
    )
    parser.add_argument(
        "sessions", metavar="SESSION", nargs="*", type=Session.parse, default=[Session()]
    )
    arguments = parser.parse_args()
    camera = Camera(arguments.protocol, arguments.sessions)
    scheme = {"tls": "rtsps", "http": "http"}.get(arguments.protocol, "rtsp")
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(f"{scheme}://user:secret@127.0.0.1:{server.getsockname()[1]}/live", flush=True)
        while True:
            threading.Thread(
                target=camera.serve_client, args=[server.accept()[0]], daemon=True
            ).start()


if __name__ == "__main__":
    main()
