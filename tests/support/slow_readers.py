"""Clients that take a reply slowly, and go on writing to the server as they do."""

import socket
import struct
import time

from chaintag._wire import TagResponse
from support.programs import need_module

BYTES_A_SECOND = 5_000_000


def read_slowly(connection):
    while data := connection.recv(1 << 16):
        yield data
        time.sleep(len(data) / BYTES_A_SECOND)


class Http2Call:
    """One gRPC call, with a window of 16 MiB that is topped up after every read."""

    def __init__(self, server, request):
        h2 = need_module("h2.connection")
        self.socket = socket.create_connection(("127.0.0.1", server.grpc_port), timeout=60)
        self.http2 = h2.H2Connection()
        # The library takes any GOAWAY for the end, though streams under way may finish.
        self.http2._frame_dispatch_table[h2.GoAwayFrame] = lambda frame: ([], [])
        self.http2.initiate_connection()
        self.http2.update_settings({h2.SettingCodes.INITIAL_WINDOW_SIZE: 16 << 20})
        self.http2.increment_flow_control_window(16 << 20)
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": "/chaintag.v1.Tagger/Tag",
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        self.http2.send_headers(1, list(headers.items()))
        message = request.SerializeToString()
        body = struct.pack(">BI", 0, len(message)) + message
        for start in range(0, len(body), 16384):
            self.http2.send_data(1, body[start : start + 16384])
        self.http2.end_stream(1)
        self.socket.sendall(self.http2.data_to_send())

    def result(self):
        events = need_module("h2.events")
        body = bytearray()
        with self.socket:
            for data in read_slowly(self.socket):
                for event in self.http2.receive_data(data):
                    if isinstance(event, events.DataReceived):
                        body += event.data
                    if isinstance(event, events.TrailersReceived):
                        assert dict(event.headers)[b"grpc-status"] == b"0"
                        return TagResponse.FromString(bytes(body[5:]))
                self.http2.increment_flow_control_window(len(data))
                self.socket.sendall(self.http2.data_to_send())
        raise AssertionError(f"the connection ended after {len(body)} bytes")
