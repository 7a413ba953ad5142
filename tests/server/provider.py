"""An OpenID Connect provider on loopback, which vouches for whoever is typed into its form."""

import json
import secrets
import time
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

KEY = ECKey.generate_key("P-256", auto_kid=True)
UNVERIFIED = "unverified@clinic.example"


class _Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        path, asked, issuer = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query)), self.server.issuer
        if path == "/metadata":
            ends = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            found = {name: f"{issuer}/{end}" for name, end in ends.items()}
            self.reply(json.dumps(found | {"issuer": issuer, "id_token_signing_alg_values_supported": ["ES256"]}))
        elif path == "/keys":
            self.reply(json.dumps({"keys": [KEY.as_dict(private=False)]}))
        elif "email" not in asked:
            kept = "".join(f'<input type=hidden name="{name}" value="{escape(each)}">' for name, each in asked.items())
            self.reply(f"<form>{kept}<input name=email aria-label=E-mail></form>", "text/html")
        else:
            self.server.codes[code := secrets.token_hex()] = asked
            self.reply("", to=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, now = self.server.codes.pop(form["code"]), int(time.time())
        claims = {"iss": self.server.issuer, "aud": asked["client_id"], "nonce": asked["nonce"], "iat": now}
        email = asked["email"]
        claims |= {"exp": now + 600, "sub": email, "email": email, "email_verified": email != UNVERIFIED}
        token = jwt.encode({"alg": "ES256", "kid": KEY.kid}, claims, KEY)
        self.reply(json.dumps({"access_token": "unused", "token_type": "Bearer", "id_token": token}))

    def reply(self, body, kind="application/json", to=None):
        self.send_response(302 if to else 200)
        self.send_header(*(("Location", to) if to else ("Content-Type", kind)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def providing():
    """The provider's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Provider) as server:
        server.socket.listen(64)  # ten users sign in at once, and the default queue holds five
        server.issuer, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()


def write_sign_in(file, allowed, public="https://survcore.example", provider="https://login.example"):
    file.touch(mode=0o600)
    file.write_text(
        f"""allowed = {json.dumps(list(allowed))}
[auth]
redirect_uri = "{public}/oauth2callback"
cookie_secret = "{"a secret for tests " * 2}"
client_id = "survcore"
client_secret = "another secret"
server_metadata_url = "{provider}/metadata"
"""
    )
    return file
