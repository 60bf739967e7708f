"""Running the real command on a pseudo-terminal."""

import os
import pty
import select
import time


class OnTerminal:
    def __init__(self, mcpprobe, *arguments, env=None):
        self._master, slave = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        env = {"TERM": "xterm-256color"} | (env or {})
        self.process = mcpprobe.start(*arguments, env=env, **streams)
        os.close(slave)
        self._seen = b""

    @property
    def screen(self):
        return self._seen.decode(errors="replace")

    def _read(self):
        assert select.select([self._master], [], [], 30)[0], f"stuck at: {self.screen}"
        try:
            chunk = os.read(self._master, 65536)
        except OSError:
            chunk = b""
        self._seen += chunk
        return chunk

    def expect(self, text):
        deadline = time.monotonic() + 30
        while text not in self.screen:
            assert self._read(), f"{text} never came: {self.screen}"
            assert time.monotonic() < deadline, f"{text} never came: {self.screen}"

    def type(self, text):
        os.write(self._master, text.encode())

    def finish(self):
        while self._read():
            pass
        os.close(self._master)
        return self.process.wait()
