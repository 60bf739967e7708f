"""Whom to trust over TLS, and which certificate to show."""

import ssl
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import httpx2

from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import HttpTarget

_MOST_BYTES = 2**20
_MACOS_AUTHORITIES = "/etc/ssl/cert.pem"
_MISMATCHES = ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
_CONVERT = "It must be PEM, in ASCII. openssl converts DER, and PKCS#12 (.p12 or .pfx)."


def anonymous_context(target: HttpTarget) -> ssl.SSLContext:
    """Return a context that verifies the chain and the host's name, as curl does.

    From 3.13 on, Python also demands extensions that `openssl req -x509` does not write.
    """
    context = _trusting_context(target)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _trusting_context(target: HttpTarget) -> ssl.SSLContext:
    if target.cacert is None:
        return httpx2.create_ssl_context(verify=not target.insecure)
    # httpx2's own context asks the system's verifier. That of macOS refuses a certificate with no
    # serverAuth, as `openssl req -x509` makes, so a file that the user names goes to OpenSSL.
    context = ssl.create_default_context()
    if sys.platform == "darwin":  # Some builds of Python come with no authorities there.
        with suppress(OSError):
            context.load_verify_locations(_MACOS_AUTHORITIES)
    try:
        context.load_verify_locations(target.cacert)
    except OSError as error:
        raise UsageError(f"--cacert {target.cacert} cannot be used: {error.strerror}.") from None
    return context


def identified_context(target: HttpTarget) -> ssl.SSLContext:
    """Return a context that shows the client certificate to any server that asks for it."""
    cert, key = target.cert or "", target.key
    pem = _read(cert, "--cert")
    if b"CERTIFICATE-----" not in pem:
        raise UsageError(f"--cert {cert} holds no PEM certificate.", _CONVERT)
    if key is None and b"PRIVATE KEY-----" not in pem:
        raise UsageError(f"--cert {cert} holds no private key.", "Give that with --key FILE.")
    if key is not None and b"PRIVATE KEY-----" not in _read(key, "--key"):
        raise UsageError(f"--key {key} holds no PEM private key.", _CONVERT)

    def refuse_to_ask() -> NoReturn:  # OpenSSL would prompt on the terminal, and wait
        raise UsageError(
            f"The key in {key or cert} is encrypted, and mcpprobe asks for no passphrase.",
            "Give --key a decrypted copy: openssl pkey -in FILE -out COPY",
        )

    context = anonymous_context(target)
    try:
        context.load_cert_chain(cert, key, password=refuse_to_ask)
    except ssl.SSLError as error:
        if error.reason in _MISMATCHES:
            raise UsageError(
                f"The key in {key or cert} does not belong to the first certificate in {cert}.",
                "Give the key that it was issued for. In a chain, your own certificate goes first.",
            ) from None
        why = error.reason or "the PEM text is damaged"
        raise UsageError(f"The certificate in {cert} or its key cannot be used: {why}.") from None
    return context


def _read(name: str, option: str) -> bytes:
    """Read a PEM file. A name that cannot be opened is not repeated, as it may be the key."""
    try:
        if Path(name).exists() and not Path(name).is_file():
            raise UsageError(f"{option} takes a regular file, which {name} is not.")
        with open(name, "rb") as file:
            return file.read(_MOST_BYTES)
    except OSError as error:
        message = f"The file that {option} names cannot be read: {error.strerror}."
        raise UsageError(message) from None
