"""What an institute has around a server, all on loopback: a provider, a proxy and receivers."""

import email
import email.policy
import json
import sqlite3
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from farm import free_ports
from helpers import ROOT, until
from programs import which

PASSWORD = "password"


def _answers(url):
    try:
        return httpx.get(url)
    except httpx.TransportError:
        return None


class Provider:
    """Glewlwyd, an OpenID Connect provider, with one client."""

    client_id, secret = "evohedra", "the-secret-of-the-client"

    def __init__(self, folder, redirect_uri):
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        self.issuer = f"{self.url}/api/oidc"
        tables = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3").read_text()
        with closing(sqlite3.connect(folder / "provider.db")) as database:
            database.executescript(tables)
        (pages := folder / "pages").mkdir()
        (pages / "login.html").write_text("Sign in")
        (folder / "provider.conf").write_text(f"""
            port={port}
            bind_address="127.0.0.1"
            external_url="{self.url}"
            login_url="login.html"
            static_files_path="{pages}/"
            static_files_mime_types=({{ extension=".html"; mime_type="text/html"; }})
            api_prefix="api"
            log_mode="console"
            cookie_secure=0
            admin_scope="g_admin"
            profile_scope="g_profile"
            user_module_path="/usr/lib/glewlwyd/user"
            client_module_path="/usr/lib/glewlwyd/client"
            user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
            plugin_module_path="/usr/lib/glewlwyd/plugin"
            hash_algorithm="SHA512"
            database={{ type="sqlite3"; path="{folder / "provider.db"}"; }};
        """)
        with (folder / "provider.log").open("w") as log:
            command = [which("glewlwyd"), f"--config-file={folder / 'provider.conf'}"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(lambda: _answers(f"{self.url}/config"))
        self._admin = httpx.Client(base_url=f"{self.url}/api")
        self._post("auth", username="admin", password=PASSWORD)
        self._post("scope", name="email", password_required=True, password_max_age=0)
        self._post("mod/plugin", module="oidc", name="oidc", parameters=self._settings())
        self._post(
            "client",
            client_id=self.client_id,
            name="Evohedra",
            confidential=True,
            password=self.secret,
            redirect_uri=[redirect_uri],
            authorization_type=["code"],
            token_endpoint_auth_method=["client_secret_basic"],
            scope=[],
            enabled=True,
        )

    def add(self, account, address):
        scope = ["openid", "email"]
        self._post("user", username=account, email=address, password=PASSWORD, scope=scope)

    def sign_in(self, page, account):
        """What its own page does, for a browser that has been sent there."""
        page.wait_for_url(f"{self.url}/**")
        back = httpx.URL(page.url).params["callback_url"]
        api = f"{self.url}/api/auth"
        assert page.request.post(api, data={"username": account, "password": PASSWORD}).ok
        assert page.request.put(f"{api}/grant/{self.client_id}", data={"scope": "openid email"}).ok
        page.goto(f"{back}&g_continue")

    def close(self):
        self._process.kill()
        self._process.wait()

    def _post(self, path, **body):
        self._admin.post(f"{path}/", json=body).raise_for_status()

    def _settings(self):
        key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
        return {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.private_bytes(pem, *plain).decode(),
            "cert": public.decode(),
            "jwks-show": True,
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "email-claim": "mandatory",
            "subject-type": "public",
            "allowed-scope": ["openid", "email"],
        }


class Proxy:
    """nginx, with the `location` that the manual gives."""

    def __init__(self, folder, port, server_port, keeps_path):
        page = (ROOT / "docs/how-to/serve-an-institute.md").read_text()
        location = page.split("```nginx\n")[1].split("```")[0]
        location = location.replace(":8000/", f":{server_port}" + "/" * (not keeps_path))
        folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
            http {{
                access_log off; {"".join(f"{one}_temp_path {folder}/{one};" for one in folders)}
                server {{ listen 127.0.0.1:{port}; {location} }}
            }}
        """)
        command = [which("nginx"), "-c", folder / "nginx.conf", "-e", folder / "nginx.log"]
        self._process = subprocess.Popen(command)
        until(lambda: _answers(f"http://127.0.0.1:{port}"))

    def close(self):
        self._process.kill()
        self._process.wait()


class Receiver:
    """Takes webhooks. It answers with `status`, once `gate` is open."""

    def __init__(self):
        self.requests, self.status, self.headers = [], 200, {}
        self.gate = threading.Event()
        self.gate.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                status = receiver.status
                receiver.requests.append((self.path, dict(self.headers), body, status))
                receiver.gate.wait()
                self.send_response(status)
                for header in {"content-length": "0", **receiver.headers}.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def events(self):
        """The bodies that it has accepted."""
        return [json.loads(body) for _, _, body, status in self.requests if status == 200]

    def close(self):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()


class MailServer:
    def __init__(self):
        self.mails = []
        (port,) = free_ports(1)
        self.url = f"mailto://127.0.0.1:{port}?from=evohedra@example.org"
        self._server = Controller(self, "127.0.0.1", port)
        self._server.start()

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append(
            (envelope.rcpt_tos, mail["subject"], mail.get_body(["plain"]).get_content())
        )
        return "250 OK"

    def close(self):
        self._server.stop()
