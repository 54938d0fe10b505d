"""A bootstrap token, and the signature by which `kubeadm join` knows that `cluster-info` is the tenant's."""

import hmac
import json
from base64 import urlsafe_b64encode
from datetime import UTC, datetime

from planeyard_core.models.base import Document
from planeyard_core.pki.kubeconfig import encode
from planeyard_worker.render.tenant_objects import parts


def secret_name(token_id: str) -> str:
    return f"bootstrap-token-{token_id}"


def signature_key(token_id: str) -> str:
    return f"jws-kubeconfig-{token_id}"


def render_token(token_id: str, secret: str, expires_at: datetime) -> Document:
    data = {
        "description": "A join token of Planeyard's API.",
        "token-id": token_id,
        "token-secret": secret,
        "expiration": f"{expires_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": parts.BOOTSTRAPPERS,
    }
    encoded = {key: encode(value) for key, value in data.items()}
    return parts.manifest("v1", "Secret", secret_name(token_id), type="bootstrap.kubernetes.io/token", data=encoded)


def signature(kubeconfig: str, token_id: str, secret: str) -> str:
    """Returns a detached JWS, spelled exactly as the controller manager would, since kubeadm compares the text."""
    header = _unpadded(json.dumps({"alg": "HS256", "kid": token_id}, separators=(",", ":")).encode())
    signed = f"{header}.{_unpadded(kubeconfig.encode())}"
    return f"{header}..{_unpadded(hmac.digest(secret.encode(), signed.encode(), 'sha256'))}"


def _unpadded(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
