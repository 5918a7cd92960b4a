"""A folder served on the loopback address: NetCDF files by pydap's OPeNDAP server, and Zarr as files.

It runs in a process of its own, since the NetCDF library serves one thread at a time. It appends each request
to `log`, and while `faults` holds words, spoils one reply with data for each: "drop", "hang-up" or "busy".
The word "header" cuts the attributes short instead, and "lost" answers 404. `habits` holds lasting ones.
"""

import hashlib
import json
import re
import subprocess
import sys
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.spoil()
        self.habits()
        self.requests()
        self._process = subprocess.Popen(
            [sys.executable, __file__], cwd=folder, stdout=subprocess.PIPE, text=True
        )
        self.address = f"http://127.0.0.1:{self._process.stdout.readline().strip()}"

    def spoil(self, *faults):
        (self.folder / "faults").write_text(" ".join(faults))

    def habits(self, **habits):
        """`absent`: the status for what it lacks. `refusal`: that for over the `most` bytes."""
        (self.folder / "habits").write_text(json.dumps(habits))

    def requests(self):
        """(path, bytes) of the replies with values of a field, since this was last asked."""
        log = self.folder / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return [(line.split()[0], int(line.split()[1])) for line in lines]

    def stop(self):
        self._process.terminate()
        self._process.communicate()


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        habits = json.loads(Path("habits").read_text())
        if dataset := re.match(r"/(.*\.nc)\.(dds|das|dods)", path):
            if not Path(dataset[1]).exists():
                return self.send_error(404)
            body = self.opendap(dataset[1])
            if dataset[2] == "dods" and len(body) > habits.get("most", len(body)):
                said = f'Error {{\n code = 403;\n message = "Request too big={len(body)}";\n}};'
                return self.answer(habits["refusal"], said.encode())
        elif Path(path[1:]).is_file():
            body = Path(path[1:]).read_bytes()
            if self.headers["If-None-Match"] == hashlib.sha256(body).hexdigest():
                return self.answer(304, b"")
        else:
            return self.send_error(habits.get("absent", 404))
        fault, faults = None, Path("faults").read_text().split()
        if faults[:1] == ["header"] and re.search(r"(\.das|\.zmetadata|zarr/zarr\.json)$", path):
            fault, faults = "drop", faults[1:]
        elif re.search(r"\b(uo|vo|thetao|u|v)\b(?!/(zarr\.json|\.z))", path):
            with Path("log").open("a") as log:
                print(path, len(body), file=log)
            fault, *faults = faults or [None]
        if fault:
            Path("faults").write_text(" ".join(faults))
        if fault == "busy":
            return self.answer(503, b"<html><head><title>x</title></head><p>Back at <b>noon</b></p></html>")
        if fault == "lost":
            return self.send_error(404)
        if fault != "hang-up":
            self.send_response(200)
            if not dataset:  # OPeNDAP servers stream their replies, and state no length
                self.send_header("Content-Length", str(len(body)))
                self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault == "drop" else body)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def opendap(self, name):
        import netCDF4
        from pydap.handlers.lib import BaseHandler
        from pydap.model import BaseType, DatasetType, GridType
        from webob import Request

        with netCDF4.Dataset(name) as file:
            file.set_auto_maskandscale(False)
            dataset = DatasetType(name, attributes={"NC_GLOBAL": file.__dict__})
            for key, variable in file.variables.items():
                dataset[key] = BaseType(key, variable[...], variable.dimensions, variable.__dict__)
            for key, variable in file.variables.items():
                if variable.ndim > 1 and set(variable.dimensions) <= set(file.variables):  # as THREDDS does
                    grid = GridType(key, variable.__dict__)
                    for part in (key, *variable.dimensions):
                        grid[part] = BaseType(part, file[part][...], file[part].dimensions)
                    dataset[key] = grid
        return Request.blank(self.path).get_response(BaseHandler(dataset)).body

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    HTTPServer.request_queue_size = 64
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
