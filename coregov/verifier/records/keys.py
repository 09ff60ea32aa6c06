"""Public keys: one spelling for each, its id, and the check of a signature."""

import functools
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from coregov.verifier.records.canonical import sha256

_MINIMUM_RSA_BITS = 2048
_Material = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey | rsa.RSAPublicKey


@dataclass(frozen=True)
class PublicKey:
    """`text` is the OpenSSH line with no comment, which is the same however the key was given."""

    text: str
    id: str
    material: _Material = field(compare=False, repr=False)

    @property
    def opens_age(self) -> bool:
        return not isinstance(self.material, ec.EllipticCurvePublicKey)

    def signed(self, message: bytes, signature: bytes) -> bool:
        try:
            if isinstance(self.material, ed25519.Ed25519PublicKey):
                self.material.verify(signature, message)
            elif isinstance(self.material, ec.EllipticCurvePublicKey):
                self.material.verify(signature, message, ec.ECDSA(hashes.SHA256()))
            else:
                scheme = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.AUTO)
                self.material.verify(signature, message, scheme, hashes.SHA256())
        except InvalidSignature:
            return False
        return True


def public_key(material: object) -> PublicKey:
    """Raises ValueError for a kind of key that coregov doesn't accept."""
    if isinstance(material, ed25519.Ed25519PublicKey):
        kind, scheme, value = "ed25519", "ed25519", material.public_bytes_raw().hex()
    elif isinstance(material, ec.EllipticCurvePublicKey) and isinstance(material.curve, ec.SECP256R1):
        kind, scheme, value = "ecdsa", "ecdsa-sha2-nistp256", _pem(material)
    elif isinstance(material, rsa.RSAPublicKey) and material.key_size >= _MINIMUM_RSA_BITS:
        kind, scheme, value = "rsa", "rsassa-pss-sha256", _pem(material)
    else:
        raise ValueError(f"a key has to be Ed25519, ECDSA P-256, or RSA of {_MINIMUM_RSA_BITS} bits or more")
    # This is securesystemslib's default key id. Its canonical JSON leaves line ends unescaped.
    described = f'{{"keytype":"{kind}","keyval":{{"public":"{value}"}},"scheme":"{scheme}"}}'
    line = material.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return PublicKey(line.decode(), sha256(described.encode()), material)


def _pem(material: _Material) -> str:
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return material.public_bytes(serialization.Encoding.PEM, form).decode()


@functools.lru_cache(maxsize=4096)
def parse_public_key(text: str) -> PublicKey:
    """Read an OpenSSH line or PEM text. Raises ValueError."""
    text = text.strip()
    if "PRIVATE KEY" in text:
        raise ValueError("this is a private key, and the registry takes public ones")
    if text.startswith("sk-"):
        raise ValueError("a security-key (sk-) key signs in a form that coregov can't check")
    load = (
        serialization.load_pem_public_key if text.startswith("-----") else serialization.load_ssh_public_key
    )
    try:
        material = load(text.encode())
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        raise ValueError("this is not a public key in OpenSSH or PEM form") from None
    return public_key(material)
