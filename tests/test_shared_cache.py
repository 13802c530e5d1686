"""CUWELD_REMOTE_CACHE, against nginx and against servers that misbehave."""

import contextlib
import http.server
import json
import os
import shutil
import subprocess
import sysconfig
import threading
import urllib.error
import urllib.request
import zlib
from pathlib import Path

import pytest
import samples
from conftest import CUWELD, Sandbox
from servers import NGINX, Nginx, free_port
from trouble import copy_torch, namespace, status_of, write_program

EXE = ("main.cpp", "--kind=exe")
TOKEN = "s3cr3t-T0ken"


@pytest.fixture
def start_nginx(tmp_path):
    if not NGINX:
        pytest.skip("needs nginx")
    with contextlib.ExitStack() as running:
        yield lambda **options: running.enter_context(Nginx(tmp_path / "server", **options))


@pytest.fixture
def nginx(start_nginx):
    return start_nginx()


@pytest.fixture
def new_user(tmp_path):
    """Makes a user with a home, a checkout and an empty cache of their own."""

    def make(url, value=1, **env):
        root = tmp_path / f"user{len(list(tmp_path.glob('user*')))}"
        root.mkdir()
        box = Sandbox(root)
        box.env.update(HOME=root, CUWELD_REMOTE_CACHE=url, no_proxy="127.0.0.1", CUDAARCHS="90", **env)
        write_program(box, value)
        return box

    return make


def outcome(box, *arguments, **options):
    """The program's status, whether steps ran, and the warnings."""
    done = box.cuweld("build", "--json", *(arguments or EXE), **options)
    built = json.loads(done.stdout)
    assert TOKEN not in done.stdout + done.stderr
    warnings = [line for line in done.stderr.splitlines() if line.startswith("warning")]
    return status_of(built), built["steps_run"] > 0, warnings


@pytest.mark.sanitized
def test_another_user_gets_the_same_bytes_without_a_compiler(nginx, new_user):
    first, second = new_user(nginx.url), new_user(nginx.url + "/")
    modules = []
    for box in first, second:
        box.write("demo.cu", samples.text_module("__FILE_NAME__", before=samples.KERNEL))
        modules.append(box.build("demo.cu"))
    assert [bool(built["steps_run"]) for built in modules] == [True, False]
    assert len({Path(built["module"]).read_bytes() for built in modules}) == 1
    assert samples.imported_value(second) == "demo.cu"
    asked = len(nginx.requests())
    assert second.build("demo.cu")["steps_run"] == 0 and len(nginx.requests()) == asked


def test_an_edit_asks_only_about_what_changed(nginx, new_user):
    sources = ["main.cpp", *(f"part{number}.c" for number in range(3)), "--kind=exe"]
    for box in new_user(nginx.url), new_user(nginx.url):
        for number in range(3):
            box.write(f"part{number}.c", f"int part{number};")
        assert outcome(box, *sources)[0] == 1
        write_program(box, 2 + len(nginx.requests()) % 100)
        before = len(nginx.requests("GET"))
        assert outcome(box, *sources)[1]
        assert len(nginx.requests("GET")) - before == 4  # the unit and the link, again before each upload


def test_what_differs_for_another_user_is_never_a_hit(nginx, new_user):
    """Each user has an installed package in an environment of their own."""

    def build(value="1", extra=None, flags=(), installed="2"):
        box = new_user(nginx.url, f"{value} + INSTALLED + PROBED")
        package = box.root / "env/site-packages/package"
        probe = '#if __has_include("extra.h")\n#define PROBED 10\n#else\n#define PROBED 0\n#endif\n'
        box.write(package / "package.h", f"#define INSTALLED {installed}\n{probe}")
        box.write("main.cpp", '#include <package.h>\n#include "value.h"\nint main() { return VALUE; }\n')
        (box.path / "mine").mkdir()
        if extra:
            box.write(extra[0].format(package=package), extra[1])
        return box, outcome(box, *EXE, "-Imine", f"--cflags=-isystem {package}", *flags)[:2]

    assert build()[1] == (3, True)
    box, result = build()
    assert result == (3, False)
    assert build(value="5")[1] == (7, True)
    assert build(installed="3")[1] == (4, True)
    assert build(extra=("{package}/extra.h", ""))[1] == (13, True)
    assert build(extra=("mine/package.h", "#define INSTALLED 20\n#define PROBED 0\n"))[1] == (21, True)
    assert build(flags=["-DUNUSED"])[1] == (3, True)
    # What was fetched is watched like what was built.
    package = box.root / "env/site-packages/package"
    (package / "extra.h").touch()
    assert outcome(box, *EXE, "-Imine", f"--cflags=-isystem {package}")[0] == 13


@pytest.mark.parametrize("option", ["-isystem", "-idirafter"])
def test_a_folder_that_is_joined_to_its_option_may_lie_elsewhere(nginx, new_user, option):
    for compiles in True, False:
        box = new_user(nginx.url)
        package = box.root / "env/site-packages/package"
        box.write(package / "package.h", "#define INSTALLED 2\n")
        box.write("main.cpp", "#include <package.h>\nint main() { return INSTALLED; }\n")
        assert outcome(box, *EXE, f"--cflags={option}{package}")[:2] == (2, compiles)


def test_a_toolkit_with_a_further_header_is_no_hit(nginx, new_user):
    """nvcc searches its toolkit's headers unasked. Only the second user's mount shows the new one."""
    first, second = new_user(nginx.url), new_user(nginx.url)
    for box in first, second:
        box.write("main.cu", "int main() {\n#if __has_include(<added.h>)\nreturn 1;\n#endif\n}\n")
    built = first.build("main.cu", "--kind=exe")
    headers = (Path(built["units"][0]["compiler"]).parents[1] / "include").resolve()
    second.run("cp", "-r", headers, "headers")
    second.write("headers/added.h", "")
    with namespace("--mount") as inside:
        second.run(*inside, "mount", "--bind", "headers", headers)
        other = json.loads(second.run(*inside, CUWELD, "build", "--json", "main.cu", "--kind=exe").stdout)
    assert [status_of(built), status_of(other)] == [0, 1]


def test_a_header_behind_a_link_is_checked_where_each_user_has_it(nginx, new_user, tmp_path):
    for value in 1, 2:
        box = new_user(nginx.url)
        (box.path / "value.h").rename(tmp_path / f"{value}.h").write_text(f"#define VALUE {value}\n")
        package = box.root / "env/site-packages/package"
        package.mkdir(parents=True)
        (package / "value.h").symlink_to(tmp_path / f"{value}.h")
        assert outcome(box, *EXE, f"--cflags=-isystem {package}")[0] == value


@pytest.mark.parametrize("how", [(), ("--debug",), ("--cflags=-g3",), ("--cflags=-P",)])
def test_results_that_name_the_checkout_stay_with_it(nginx, new_user, how):
    for box in new_user(nginx.url), new_user(nginx.url):
        box.write("main.cpp", "#include <stdio.h>\nint main() { puts(__FILE__); }\n")
        assert box.run(box.build(*EXE, *how)["module"]).stdout == f"{box.path}/main.cpp\n"
    shutil.rmtree(box.cache)
    assert box.build(*EXE, *how)["steps_run"] == 0


def test_compilers_count_by_content_and_libraries_too(nginx, new_user):
    def build(define, number):
        box = new_user(nginx.url)
        box.write("main.cpp", "int number();\nint main() { return number() + EXTRA; }\n")
        box.write("bin/g++", f'#!/bin/sh\nexec {shutil.which("g++")} -DEXTRA={define} "$@"\n').chmod(0o755)
        library = box.write("../../number.cpp", f"int number() {{ return {number}; }}").resolve().parent
        box.run("sh", "-c", "g++ -c number.cpp && ar rcsD libnumber.a number.o", cwd=library)
        built = box.build(*EXE, "--host-compiler=bin/g++", f"-L{library}", "-lnumber")
        return status_of(built), built["steps_run"]

    assert [build(1, 10), build(1, 10), build(2, 10)] == [(11, 3), (11, 1), (12, 3)]
    assert build(1, 20) == (21, 1)


def test_cuweld_compile_gets_the_object_its_depfile_and_its_warnings(nginx, new_user):
    box = new_user(nginx.url, "[] { int unused; return 1; }()")
    results = []
    for _ in range(2):
        shutil.rmtree(box.cache, ignore_errors=True)
        text = box.cuweld("compile", "-v", "g++", "-Wall", "-MD", "-c", "main.cpp").stderr
        assert "unused variable" in text
        results.append([(box.path / name).read_bytes() for name in ("main.o", "main.d")])
    assert results[0] == results[1] and "main.cpp: 0 steps ran" in text


def test_read_only_mode_sends_nothing(nginx, new_user):
    assert outcome(new_user(nginx.url, CUWELD_REMOTE_READ_ONLY="1")) == (1, True, [])
    assert not nginx.requests("PUT")
    assert outcome(new_user(nginx.url)) == (1, True, [])
    assert outcome(new_user(nginx.url, CUWELD_REMOTE_READ_ONLY="1")) == (1, False, [])


def test_the_example_server_takes_uploads_only_from_writers(nginx, new_user):
    for url in nginx.anonymous_url, nginx.url.replace("-pw", "-wrong"), nginx.url_for("reader"):
        status, ran, (warning,) = outcome(new_user(url))
        assert (status, ran) == (1, True) and "HTTP 401" in warning
    with pytest.raises(urllib.error.HTTPError, match="401"):
        upload = urllib.request.Request(f"{nginx.anonymous_url}/{'0' * 64}", b"x", method="PUT")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(upload)
    assert not nginx.entries()
    assert outcome(new_user(nginx.url)) == (1, True, [])
    assert outcome(new_user(nginx.url_for("reader"))) == (1, False, [])


def test_403_for_a_missing_entry_is_a_miss(start_nginx, new_user):
    server = start_nginx(more="error_page 404 = @hidden; location @hidden { return 403; }")
    assert [outcome(new_user(server.url)) for _ in range(2)] == [(1, True, []), (1, False, [])]
    assert server.requests("GET 403") and not server.requests("GET 404")


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_within_the_origin_keeps_the_credentials_and_the_upload(start_nginx, new_user, status):
    server = start_nginx(more=f"location ~ ^/old/(.*) {{ return {status} /cuweld/$1; }}")
    url = server.url.replace("/cuweld", "/old")
    assert [outcome(new_user(url)) for _ in range(2)] == [(1, True, []), (1, False, [])]


def test_redirects_that_are_not_followed(start_nginx, new_user):
    with misbehaving(lambda *_: None) as (plain, seen):
        moves = f"location /down/ {{ return 307 http://{plain}/; }}"
        moves += "location ~ ^/old/(.*) { return 302 /cuweld/$1; }"
        server = start_nginx(tls=True, more=moves)
        for folder, words in ("/down", "answered HTTP 307"), ("/old", "answered an upload with HTTP 302"):
            box = new_user(server.url.replace("/cuweld", folder), SSL_CERT_FILE=server.certificate)
            status, _, (warning,) = outcome(box)
            assert status == 1 and words in warning
    assert not seen


def test_https_with_a_token(start_nginx, new_user):
    server = start_nginx(
        tls=True, accounts=False, more=f'if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}'
    )
    trusting = {"SSL_CERT_FILE": server.certificate}
    box = new_user(server.url, CUWELD_REMOTE_TOKEN=TOKEN, **trusting)
    assert outcome(box, *EXE, "-v", "--trace=trace.json") == (1, True, [])
    assert not [
        path for path in box.root.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]
    assert outcome(new_user(server.url, CUWELD_REMOTE_TOKEN=f'"{TOKEN}"\r\n', **trusting)) == (1, False, [])
    for env, cause in [
        ({"CUWELD_REMOTE_TOKEN": TOKEN + "x", **trusting}, "HTTP 401 (check CUWELD_REMOTE_TOKEN)"),
        ({"CUWELD_REMOTE_TOKEN": TOKEN}, "CERTIFICATE_VERIFY_FAILED"),
    ]:
        status, ran, (warning,) = outcome(new_user(server.url, **env))
        assert (status, ran) == (1, True) and cause in warning


def test_a_server_that_refuses_uploads_is_still_read(start_nginx, new_user):
    server = start_nginx(more="if ($request_method = PUT) { return 403; }")
    status, _, (warning,) = outcome(new_user(server.url))
    assert status == 1 and "CUWELD_REMOTE_READ_ONLY=1" in warning and len(server.requests("GET")) == 2


@pytest.mark.sanitized
@pytest.mark.parametrize("damage", ["cut", "flipped", "swapped", "html", "huge"])
def test_damaged_entries_are_refused_and_replaced(nginx, new_user, damage):
    assert outcome(new_user(nginx.url)) == (1, True, [])
    entries = {path: path.read_bytes() for path in nginx.entries()}
    objects = [path for path, body in entries.items() if zlib.decompress(body).startswith(b"\x7fELF")]
    records = [path for path in entries if path not in objects]
    for damaged in objects, records:
        for path, other in zip(damaged, reversed(damaged), strict=True):
            content = zlib.decompress(entries[path])
            path.write_bytes(
                {
                    "cut": entries[path][:-5],
                    "flipped": zlib.compress(content[:-1] + bytes([content[-1] ^ 1])),
                    "swapped": entries[other],
                    "html": b"<html>Please log in</html>",
                    "huge": zlib.compress(bytes(70_000_000 * (damage == "huge")), 1),
                }[damage]
            )
        status, ran, (warning,) = outcome(new_user(nginx.url))
        assert (status, ran) == (1, True) and "damaged entry" in warning
    assert outcome(new_user(nginx.url)) == (1, False, [])


@contextlib.contextmanager
def misbehaving(answer):
    """A server that calls `answer` for each request. Gives its address and the requests' headers."""
    seen, ending = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            with contextlib.suppress(OSError):
                answer(self, ending)

        do_PUT = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", seen
        finally:
            ending.set()
            server.shutdown()


def drip(request, ending):
    request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while not ending.wait(0.1):
        request.wfile.write(b"x")


MISBEHAVIOUR = {
    "silent": (lambda request, ending: ending.wait(), "too slow"),
    "dripping": (drip, "too slow"),
    "failing": (lambda request, _: request.wfile.write(b"HTTP/1.0 503 Busy\r\n\r\n"), "HTTP 503"),
    "hanging up": (lambda *_: None, "cannot be used"),
    "echoing": (
        lambda request, _: request.wfile.write(request.headers["Authorization"].encode()),
        "it gave no HTTP answer;",
    ),
}


@pytest.mark.parametrize("kind", MISBEHAVIOUR)
def test_a_bad_server_costs_one_warning_and_is_then_left_alone(new_user, kind):
    answer, cause = MISBEHAVIOUR[kind]
    with misbehaving(answer) as (address, seen):
        box = new_user(f"http://{address}", CUWELD_REMOTE_TIMEOUT="1", CUWELD_REMOTE_TOKEN=TOKEN)
        status, _, (warning,) = outcome(box, timeout=60)
        assert status == 1 and cause in warning and len(seen) == 1
        write_program(box, 2)
        assert outcome(box)[0] == 2 and len(seen) == (1 if cause == "too slow" else 2)


@pytest.mark.sanitized
def test_a_dead_server_and_secrets_in_its_address(new_user):
    address = f"127.0.0.1:{free_port()}/cache"
    status, _, (warning,) = outcome(new_user(f"http://me:{TOKEN}@{address}?signature={TOKEN}"))
    assert status == 1 and f"http://{address} cannot be used" in warning and "refused" in warning


def test_an_upload_that_is_redirected_to_another_origin_carries_no_credentials(start_nginx, new_user):
    server = start_nginx(accounts=False, more="if ($http_authorization) { return 400; }")

    def redirect(request, _):
        request.rfile.read(int(request.headers["Content-Length"] or 0))
        request.wfile.write(f"HTTP/1.0 307 Moved\r\nLocation: {server.url}{request.path}\r\n\r\n".encode())

    with misbehaving(redirect) as (address, _):
        results = [outcome(new_user(f"http://{address}", CUWELD_REMOTE_TOKEN=TOKEN)) for _ in range(2)]
    assert results == [(1, True, []), (1, False, [])]


def test_a_redirect_does_not_carry_the_credentials(new_user):
    with misbehaving(lambda request, _: request.wfile.write(b"HTTP/1.0 404 No\r\n\r\n")) as (other, there):
        moved = f"HTTP/1.0 302 Moved\r\nLocation: http://{other}/\r\n\r\n".encode()
        with misbehaving(lambda request, _: request.wfile.write(moved)) as (address, here):
            assert outcome(new_user(f"http://me:p%40ss@{address}", CUWELD_REMOTE_READ_ONLY="1")) == (
                1,
                True,
                [],
            )
    assert {headers["Authorization"] for headers in here} == {"Basic bWU6cEBzcw=="}
    assert {headers["Authorization"] for headers in there} == {None}


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "variable, value",
    [
        ("CUWELD_REMOTE_CACHE", "/mnt/shared"),
        ("CUWELD_REMOTE_CACHE", "s3://bucket"),
        ("CUWELD_REMOTE_CACHE", f"http://me:{TOKEN}/x@127.0.0.1"),
        ("CUWELD_REMOTE_TOKEN", f"{TOKEN}\nmore"),
        ("CUWELD_REMOTE_TIMEOUT", "soon"),
    ],
)
def test_a_wrong_setting_is_an_error(new_user, variable, value):
    box = new_user(f"http://127.0.0.1:{free_port()}")
    text = box.cuweld("build", *EXE, env={variable: value}, status=2).stderr
    assert variable in text and TOKEN not in text


@pytest.mark.slow
def test_bias_act_across_virtual_environments(nginx, new_user):
    """The second user shares the first one's environment. The third has a copy, and so links for itself."""
    load = """
        import torch
        from cuweld.torch import load
        module = load("bias_act", ["bias_act.cpp", "bias_act_kernel.cu"])
        x, b = torch.randn(2, 4, 3, 3), torch.randn(4)
        expected = torch.nn.functional.leaky_relu(x + b.view(4, 1, 1), 0.2) * 2
        torch.testing.assert_close(module.bias_act(x, b, 0.2, 2.0), expected)
        print(module.__file__)
        """
    for own_torch, steps in (False, None), (False, []), (True, ["link"]):
        box = new_user(nginx.url, TORCH_CUDA_ARCH_LIST="9.0", CUWELD_TRACE="trace.json")
        box.copy_case("bias_act")
        packages = copy_torch(box) if own_torch else sysconfig.get_path("purelib")
        box.env["PYTHONPATH"] += os.pathsep + str(packages)
        module = box.python(load).stdout.strip()
        events = json.loads((box.path / "trace.json").read_text())["traceEvents"]
        ran = [event["cat"] for event in events if not event["args"]["cached"] and event["cat"] != "upload"]
        assert steps in (None, ran)
        assert f"{packages}/torch/lib" in subprocess.check_output(["readelf", "-d", module], text=True)
