"""Servers on loopback for the tests and the benchmark of the shared cache."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from conftest import ROOT
from trouble import wait_until

NGINX = shutil.which(
    "nginx", path=os.pathsep.join([str(Path(sys.executable).parent), "/usr/sbin", *os.get_exec_path()])
)

EXAMPLE = (ROOT / "docs/guides/share-builds.md").read_text().partition("```nginx\n")[2].partition("```")[0]
ACCOUNTS = {"readers": ["reader", "writer"], "writers": ["writer"]}

# The paths that let the example run without being installed.
CONFIGURATION = """
daemon off; {user} pid {folder}/pid; error_log {folder}/errors;
events {{}}
http {{
    log_format short '$request_method $status $uri';
    access_log {folder}/requests short;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/body; fastcgi_temp_path {folder}/body;
    uwsgi_temp_path {folder}/body; scgi_temp_path {folder}/body;
    server {{
        listen 127.0.0.1:{port} {listen};
        {more}
        {location}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Nginx(contextlib.AbstractContextManager):
    """The example in the docs. Without `accounts` it lacks its authentication, which `more` may replace."""

    def __init__(self, folder, more="", tls=False, accounts=True):
        self.folder, self.port = folder, free_port()
        folder.mkdir(parents=True)
        if tls:
            self.certificate, key = folder / "certificate.pem", folder / "key.pem"
            request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
            request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate]
            subprocess.run(request, check=True, capture_output=True)
            more += f"ssl_certificate {self.certificate}; ssl_certificate_key {key};"
        location = EXAMPLE if accounts else EXAMPLE.partition("auth_basic")[0] + "}"
        location = location.replace("/var/cache", str(folder)).replace("/etc/nginx", str(folder))
        for role, names in ACCOUNTS.items():
            digests = subprocess.check_output(
                ["openssl", "passwd", "-apr1", *(f"{name}-pw" for name in names)], text=True
            )
            lines = (f"{name}:{digest}\n" for name, digest in zip(names, digests.split(), strict=True))
            (folder / f"cuweld-{role}").write_text("".join(lines))
        user = "user root;" if os.geteuid() == 0 else ""
        (folder / "nginx.conf").write_text(
            CONFIGURATION.format(
                folder=folder, port=self.port, more=more, listen="ssl" * tls, user=user, location=location
            )
        )
        self.process = subprocess.Popen([NGINX, "-e", folder / "errors", "-c", folder / "nginx.conf"])
        self.anonymous_url = f"http{'s' * tls}://127.0.0.1:{self.port}/cuweld"
        self.url = self.url_for("writer") if accounts else self.anonymous_url
        wait_until(lambda: (folder / "pid").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, (folder / "errors").read_text()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def url_for(self, name):
        return self.anonymous_url.replace("://", f"://{name}:{name}-pw@")

    def entries(self):
        return sorted(self.folder.glob("cuweld/*"))

    def requests(self, method=""):
        # nginx logs after it answers. Once it has closed a later connection, the log is complete.
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        return [
            line for line in (self.folder / "requests").read_text().splitlines() if line.startswith(method)
        ]
